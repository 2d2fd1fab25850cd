#include <fmt/format.h>

#include "ebbtide/commands/cluster_link.hpp"
#include "ebbtide/core/exit.hpp"
#include "ebbtide/core/text.hpp"
#include "ebbtide/machine/client.hpp"
#include "ebbtide/machine/hook.hpp"
#include "ebbtide/report/table.hpp"

namespace ebbtide::commands {
namespace {

using report::Json;

/// These commands are typed by a person, so they fail rather than hang when the API server is down.
MachineRequest with_default_timeout(MachineRequest request) {
  request.timeout = request.timeout.value_or(30s);
  return request;
}

int conclude(const MachineRequest& request, const machine::Machine& machine,
             const machine::Hold& hold, std::string_view outcome, std::string_view words,
             report::Log& log) {
  const auto result = machine::describe_hold(outcome, machine, hold);
  log.info(outcome, fmt::format("machine {} {} {}", machine.name, words, hold.key), result);
  if (request.json) report::print_result(Json::object(result).text());
  return 0;
}

std::string_view purpose_of(const machine::Hold& hold) { return base_name(hold.key); }

Json to_json(const machine::Machine& machine, const machine::HoldStatus& held) {
  return Json::object({{"namespace", machine.namespace_name},
                       {"machine", machine.name},
                       {"node", machine.node},
                       {"stage", to_string(held.hold.stage)},
                       {"purpose", purpose_of(held.hold)},
                       {"key", held.hold.key},
                       {"owner", held.hold.owner},
                       {"state", to_string(held.state)},
                       {"since", held.since.empty() ? Json{} : Json{held.since}}});
}

report::Row to_row(const machine::Machine& machine, const machine::HoldStatus& held) {
  std::string since = "-";
  if (const auto time = kube::parse_timestamp(held.since)) {
    const auto age = std::clamp<std::chrono::seconds>(kube::wall_clock() - *time, 0s, 24h * 36500);
    since = fmt::format("{} ({} ago)", held.since, format_duration(age));
  }
  return {machine.namespace_name,
          machine.name,
          std::string{to_string(held.hold.stage)},
          std::string{purpose_of(held.hold)},
          held.hold.owner,
          std::string{to_string(held.state)},
          since};
}

}  // namespace

int machine_hold(const MachineRequest& request, report::Log& log) {
  const auto hold = or_fatal(machine::make_hold(request.hook), ExitCode::usage);
  ClusterLink link{with_default_timeout(request), log};
  machine::MachineClient machines{link.api, *machine::make_rules(request.hook)};
  const auto machine = machines.get(request.name);
  if (machine.deleting && machine.find_own(hold) == nullptr) {
    log.warn("late", "machine " + machine.name + " is being deleted; the hold may come too late");
  }
  return conclude(request, machines.hold(machine, hold), hold, "held", "carries the hold", log);
}

int machine_release(const MachineRequest& request, report::Log& log) {
  const auto hold = or_fatal(machine::make_hold(request.hook), ExitCode::usage);
  ClusterLink link{with_default_timeout(request), log};
  machine::MachineClient machines{link.api, *machine::make_rules(request.hook)};
  const auto machine = machines.get(request.name);
  switch (machines.release(machine, hold)) {
    case machine::MachineClient::Release::released:
      return conclude(request, machine, hold, "released", "is released from", log);
    case machine::MachineClient::Release::not_held:
      return conclude(request, machine, hold, "not_held", "does not carry the hold", log);
    case machine::MachineClient::Release::vanished:
      break;
  }
  throw Fatal(ExitCode::failed, "machine " + machine.name + " has vanished");
}

int machine_status(const MachineRequest& request, report::Log& log) {
  const auto rules = or_fatal(machine::make_rules(request.hook), ExitCode::usage);
  ClusterLink link{with_default_timeout(request), log};
  machine::MachineClient machines{link.api, rules};
  const auto found =
      request.name.empty()
          ? machines.list_held(request.all_namespaces ? "" : link.api.namespace_name(),
                               request.selector)
          : std::vector{machines.get(request.name)};
  std::vector<Json> items;
  std::vector<report::Row> rows{
      {"NAMESPACE", "MACHINE", "STAGE", "PURPOSE", "OWNER", "STATE", "SINCE"}};
  for (const auto& machine : found) {
    for (const auto& held : machine.holds) {
      items.push_back(to_json(machine, held));
      rows.push_back(to_row(machine, held));
    }
  }
  if (request.json) {
    report::print_result(Json::object({{"holds", Json::array(items)}}).text());
  } else if (items.empty()) {
    log.info("no_holds", "there is no hold");
  } else {
    report::print_result(join(report::align(rows), "\n"));
  }
  return 0;
}

}  // namespace ebbtide::commands
