#include "ebbtide/drain/target.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "ebbtide/core/exit.hpp"
#include "ebbtide/core/suggest.hpp"
#include "ebbtide/core/text.hpp"
#include "ebbtide/sys/files.hpp"

namespace ebbtide::drain {
namespace {

Result<pid_t> read_pidfile(const std::string& path) {
  const auto text = sys::read_file(path);
  if (!text) return Error{text.error() + "; give the file where the server writes its PID"};
  // PostgreSQL's has more lines.
  auto content = without_bom(*text);
  const auto pid = parse_integer<pid_t>(take_word(content));
  if (!pid || *pid <= 0) return Error{"it does not begin with a PID; is the server running?"};
  return *pid;
}

Result<pid_t> find_by_name(const std::string& name) {
  const auto table = sys::list_processes();
  if (table.empty()) return Error{"/proc is not mounted for this PID namespace; give --pid"};
  sys::ProcessTable named;
  std::vector<std::string> others;
  for (const auto& process : table) {
    if (process.pid == ::getpid() || process.has_exited()) continue;
    others.push_back(process.name);
    if (process.name == name || sys::program_name(process.pid) == name) named.push_back(process);
  }
  for (const auto& process : sys::ProcessTable{named}) {
    if (std::none_of(named.begin(), named.end(),
                     [&](const auto& kept) { return kept.is(process); }))
      continue;
    for (const auto& below : sys::descendants_of(table, process.pid)) {
      std::erase_if(named, [&](const auto& kept) { return kept.is(below); });
    }
  }
  if (named.size() == 1) return named.front().pid;
  if (named.empty()) {
    return Error{fmt::format("no process has that name{}; give it as `ps -e` shows it",
                             did_you_mean(name, others))};
  }
  std::vector<std::string> pids;
  for (const auto& process : named) pids.push_back(std::to_string(process.pid));
  return Error{
      fmt::format("the unrelated processes {} have that name; choose with --pid or --pidfile",
                  join(pids, ", "))};
}

Result<sys::Process> look_up(const TargetSpec& spec) {
  Result<pid_t> pid = spec.pid;
  if (!spec.pidfile.empty()) pid = read_pidfile(spec.pidfile);
  if (!spec.name.empty()) pid = find_by_name(spec.name);
  if (!pid) return Error{pid.error()};
  if (*pid == ::getpid()) return Error{"that is ebbtide itself; name the server"};
  if (auto process = sys::Process::open(*pid)) return std::move(*process);
  return Error{
      fmt::format("there is no process {} in this PID namespace; is the server running?", *pid)};
}

std::string denial(Signal signal, pid_t pid, int error) {
  return fmt::format("cannot send {} to process {}: {}; run as its user, or with CAP_KILL",
                     signal_name(signal), pid, std::strerror(error));
}

}  // namespace

sys::Process find_target(const TargetSpec& spec) {
  // A signalled server may have removed its pidfile already.
  const auto signalled = find_signalled(spec);
  auto process = look_up(spec);
  if (!process && signalled) {
    if (auto stopping = sys::Process::open(*signalled)) return std::move(*stopping);
  }
  return or_fatal(std::move(process), ExitCode::failed, spec.describe());
}

traffic::Scope scope_of(const Plan& plan, const sys::Process* target) {
  using Kind = traffic::Scope::Kind;
  if (target != nullptr) return {Kind::tree, target->pid()};
  return {plan.in_kubernetes ? Kind::visible : Kind::none};
}

Target::Target(Context& context)
    : context_(context),
      process_(find_target(context.plan.target)),
      record_(process_.info(), context.plan.target) {
  const Signal stop_signal = context.plan.drain_signal();
  if (stop_signal == no_signal) return;
  if (process_.pid() == 1 && (stop_signal == SIGKILL || context.plan.final_signal == SIGKILL)) {
    throw Fatal(ExitCode::usage,
                "the kernel drops a KILL that is sent to PID 1 from inside its namespace; choose "
                "another signal, or leave KILL to the platform");
  }
  if (const int error = process_.send(no_signal); error != 0 && error != ESRCH) {
    throw Fatal(ExitCode::failed, denial(stop_signal, process_.pid(), error));
  }
}

bool Target::is_signalled() const {
  return !context_.plan.resend && record_.is_claimed(Record::Step::stop_signal);
}

Sent Target::send(Record::Step step, Signal signal) const {
  const auto ours = record_.claim(step);
  if (ours && !*ours && !context_.plan.resend) return {.by_another = true};
  if (!ours) {
    context_.log.warn("record", ours.error() + "; a second drain would send a second signal");
  }
  const int error = process_.send(signal);
  if (error == 0) return {.pids = {process_.pid()}};
  if (error == ESRCH) return {};
  if (step == Record::Step::stop_signal && ours && *ours) record_.erase();
  return {.error = denial(signal, process_.pid(), error)};
}

}  // namespace ebbtide::drain
