#include "ebbtide/rehearse/run.hpp"

#include <algorithm>

#include "ebbtide/base/core/exit.hpp"
#include "ebbtide/cluster/kube/value.hpp"

namespace ebbtide::rehearse {
namespace {

/// After its signal only a fault such as ABRT counts, since healthy servers then exit with all
/// sorts of status: Java with 143, and Go as PID 1 with 2.
bool is_crash(int status, bool was_signalled) {
  const auto is_status_of = [&](Signal signal) { return status == status_for_signal(signal); };
  constexpr std::array faults{SIGABRT, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
  return was_signalled ? std::ranges::any_of(faults, is_status_of) : status != 0;
}

}  // namespace

void Run::record_log_line(std::string_view line, Duration time) {
  // The server writes to the same pipe, and may have left a line unfinished.
  const auto start = line.rfind(R"({"time":)");
  if (method != Method::ebbtide || start == std::string_view::npos) return;
  const auto entry = kube::Value::parse(line.substr(start));
  if (!entry) return;
  const auto event = (*entry)["event"].text();
  if (event == "signal" && !signalled && !summary) signalled = time;
  if (event != "summary") return;
  summary = (*entry)["message"].text();
  verdict = (*entry)["verdict"].text();
  // Any signal so far was then for processes that the server had left behind.
  if ((*entry)["signal"].text().empty()) signalled.reset();
}

void Run::record_exit(Ending exit, const RehearsalOptions& options) {
  if (ending) return;
  // ebbtide logs no signal that it only passes on, and a hook that ends PID 1 may die unheard.
  const bool may_be_signalled = options.as_hook
                                    ? exit.time >= options.plan.timing.sleep
                                    : !options.plan.signals.requests_stop(options.stop_signal);
  exit.crashed = is_crash(exit.status, signalled || may_be_signalled);
  ending = exit;
}

std::ptrdiff_t Run::failures(std::optional<ClientKind> client, std::optional<Cause> cause) const {
  return std::ranges::count_if(requests, [&](const Request& request) {
    return request.failure && (!client || request.client == client) &&
           (!cause || request.failure == cause);
  });
}

bool is_clean(const Run& run) {
  return run.failures() == 0 && std::ranges::none_of(run.requests, &Request::is_rejected) &&
         run.ending && !run.ending->overdue && !run.ending->crashed;
}

}  // namespace ebbtide::rehearse
