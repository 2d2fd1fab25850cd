#include <fmt/format.h>

#include "ebbtide/commands/auto_preset.hpp"
#include "ebbtide/commands/local.hpp"
#include "ebbtide/stop/drain/reporter.hpp"
#include "ebbtide/stop/drain/snapshot.hpp"
#include "ebbtide/stop/drain/system_surroundings.hpp"
#include "ebbtide/stop/drain/target.hpp"
#include "ebbtide/stop/report/peers.hpp"

namespace ebbtide::commands {
namespace {

report::Json to_json(const drain::Snapshot& seen) {
  const auto& problem = seen.reading ? seen.page_problem : seen.reading.error();
  return report::Json::object(
      {{"count", seen.reading ? report::Json{*seen.reading} : report::Json{}},
       {"value", seen.present_value.empty() ? report::Json{} : report::Json{seen.present_value}},
       {"source", to_string(seen.source)},
       {"ports", report::to_json(seen.ports)},
       {"peers", report::to_json(seen.peers)},
       {"reason", problem.empty() ? report::Json{} : report::Json{problem}}});
}

/// What the sources have said, and whether that meets their conditions.
std::string describe_value(const drain::Snapshot& seen, const Plan& plan) {
  auto said = plan.sources.size() > 1 ? seen.present_value
                                      : plan.describe_source() + " is " + seen.present_value;
  const auto conditions = plan.conditions();
  if (conditions.empty()) return said;
  return fmt::format("{}, so --until {} {}", said, to_string(conditions),
                     *seen.reading == 0 ? "holds" : "does not hold");
}

void log_doubts(const drain::Snapshot& seen, const Plan& plan, report::Log& log) {
  if (!seen.reading) log.error("unknown", plan.describe_unknown(seen.reading.error()));
  if (!seen.page_problem.empty()) {
    log.warn("unknown",
             plan.describe_unknown(seen.page_problem) + "; the kernel's count stands in");
  }
  if (seen.idle_unknown) log.warn("idle", drain::idle_needs_netlink);
}

}  // namespace

int count(const Settings& settings, const Plan& given, report::Log& log) {
  const auto subject = find_subject(settings, given, log);
  const Plan& plan = subject.plan;
  drain::SystemSurroundings surroundings{plan, log, drain::SystemSurroundings::Purpose::count};
  const auto& target = subject.target;
  auto scope = drain::scope_of(plan, target ? &*target : nullptr);
  // A drain refuses to wait for a whole host, but counting its connections does no harm.
  if (!target && plan.source == SourceKind::kernel) scope.kind = sys::Scope::Kind::visible;

  const auto seen = drain::take_snapshot(surroundings.context(), scope);
  log_doubts(seen, plan, log);
  if (plan.json) {
    report::print_result(to_json(seen).text());
  } else if (seen.reading) {
    report::print_result(std::to_string(*seen.reading));
    if (!seen.present_value.empty()) log.info("condition", describe_value(seen, plan));
    log.table(report::peer_table(seen.peers));
  }
  return static_cast<int>(seen.reading ? ExitCode::ok : ExitCode::unknown);
}

}  // namespace ebbtide::commands
