#include <unistd.h>

#include <fmt/core.h>

#include "ebbtide/base/core/exit.hpp"
#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/report/live_view.hpp"
#include "ebbtide/base/sys/network.hpp"
#include "ebbtide/cluster/stops/ledger_output.hpp"
#include "ebbtide/cluster/stops/printer.hpp"
#include "ebbtide/cluster/stops/report_input.hpp"
#include "ebbtide/cluster/stops/watcher.hpp"
#include "ebbtide/commands/cluster.hpp"

namespace ebbtide::commands {
namespace {

/// How long a line may take to come through a log store.
constexpr Duration log_delay = 30s;
constexpr std::size_t most_gaps_named = 3;

void warn_of_gaps(std::vector<std::string> gaps, report::Log& log) {
  if (gaps.empty()) return;
  const auto count = gaps.size();
  gaps.resize(std::min(count, most_gaps_named));
  log.warn("gaps",
           fmt::format("the record has {}; stops may be missing {}{}", counted(count, "gap"),
                       join(gaps, ", "), count > most_gaps_named ? " and later" : ""));
}

}  // namespace

int stops_watch(const StopsWatchRequest& request, report::Log& log) {
  stops::WatchSettings settings{.selector = request.selector};
  if (const auto& endpoint = request.metrics_port) {
    settings.metrics_listener = or_fatal(sys::listen_on(*endpoint), ExitCode::failed,
                                         fmt::format("--metrics-port {}", endpoint->port));
  }
  std::optional<stops::Record> record;
  if (!request.record.empty()) settings.record = &record.emplace(request.record);
  ClusterLink link{request, log};
  if (!request.all_namespaces) settings.namespace_name = link.api.namespace_name();
  stops::Printer printer{link.loop};
  settings.print = [&](std::string_view line) { printer.print(line); };
  stops::watch_stops(link.api, std::move(settings), log);
  printer.flush();
  return 0;
}

int stops_report(const StopsReportRequest& request, report::Log& log) {
  if (request.files.empty() && ::isatty(STDIN_FILENO) != 0) {
    throw Fatal(ExitCode::usage,
                "name a record or a file, or pipe in the log of `ebbtide stops watch`");
  }
  const auto now = std::chrono::system_clock::now();
  auto scope = request.scope;
  scope.until = std::chrono::floor<std::chrono::seconds>(now - stops::heartbeat_period - log_delay);
  for (const auto& path : request.files) {
    if (!request.fail_on.has_unverified() || !stops::is_directory(path)) continue;
    // A gate need not take the last minute on trust if it can wait for the watcher to vouch for it.
    scope.until = std::chrono::floor<std::chrono::seconds>(now);
    stops::await_heartbeat(path, scope.until);
  }

  stops::Ledger ledger{scope, request.fail_on};
  stops::ReportInput input{ledger, log};
  for (const auto& path : request.files) input.read(path);
  if (request.files.empty()) input.read("-");
  // Advice from a part of the stops could be wrong, so none is given.
  if (input.problem()) ledger = {scope, request.fail_on};
  ledger.finish();

  const auto failure = input.problem() ? input.problem() : ledger.failure();
  if (request.json) {
    auto fields = stops::to_fields(ledger);
    fields.insert(fields.end() - 1, {{"unreadable", input.unreadable()}, {"failure", failure}});
    report::print_result(report::Json::object(fields).text());
  } else if (!input.problem()) {
    const bool unicode = report::measure_screen(STDOUT_FILENO).unicode;
    report::print_result(join(stops::to_table(ledger, unicode), "\n"));
  }
  warn_of_gaps(ledger.coverage().gaps(), log);
  if (failure) log.error("failed", *failure);
  return static_cast<int>(failure ? ExitCode::failed : ExitCode::ok);
}

}  // namespace ebbtide::commands
