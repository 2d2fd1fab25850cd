#include "ebbtide/cli/dry_run.hpp"

#include <fmt/format.h>

#include "ebbtide/core/text.hpp"
#include "ebbtide/core/timeline.hpp"
#include "ebbtide/report/json.hpp"
#include "ebbtide/report/table.hpp"

namespace ebbtide::cli {
namespace {

using report::Json;
using report::Row;

std::string span_of(Duration from, Duration to) {
  return from == to ? "at " + format_duration(from)
                    : format_duration(from) + " to " + format_duration(to);
}

std::string name_signals(const std::vector<Signal>& signals) {
  std::vector<std::string> names;
  names.reserve(signals.size());
  for (const Signal signal : signals) names.push_back(signal_name(signal));
  return join(names, ", ");
}

/// Each row has when the step ends, its name, and what it does.
std::vector<Row> timeline(const Plan& plan, bool is_run) {
  const Timing& timing = plan.timing;
  const Signal stop_signal =
      is_run ? plan.signals.stop_signal(plan.signals.stop_on.front()) : plan.drain_signal();
  const bool waits_for_exit = is_run || stop_signal != no_signal || plan.wait_exit;
  std::vector<Row> rows{{span_of(0s, 0s), "request",
                         is_run ? "receive " + name_signals(plan.signals.stop_on) : "start"}};
  for (const auto& step : make_timeline(plan, timing, stop_signal, waits_for_exit)) {
    rows.push_back({span_of(step.earliest_end, step.latest_end), std::string{to_string(step.phase)},
                    step.action});
  }
  if (!waits_for_exit) {
    rows.push_back({rows.back().front(), "return", "leave the signal to the platform"});
  }
  if (plan.final_signal != no_signal) {
    rows.push_back({span_of(timing.end(), timing.end()), "final",
                    "send " + signal_name(plan.final_signal) + " if the backend is still there"});
  }
  return rows;
}

std::string_view name_of(Origin origin) {
  if (origin == Origin::flag) return "flag";
  if (origin == Origin::variable) return "variable";
  return origin == Origin::preset ? "preset" : "default";
}

/// Each row has the option, its value and its origin.
std::vector<Row> values(const Options& options) {
  std::vector<Row> rows;
  for (const auto& option : options.all()) {
    const bool is_set = option->origin() != Origin::unset;
    for (auto& value : is_set ? option->printable_values() : Words{option->show()}) {
      if (value.empty()) continue;
      rows.push_back(
          {std::string{option->name()}, std::move(value), std::string{name_of(option->origin())}});
    }
  }
  return rows;
}

Json to_json(const std::vector<Row>& rows, std::array<std::string_view, 3> names) {
  std::vector<Json> items;
  items.reserve(rows.size());
  for (const auto& row : rows) {
    items.push_back(Json::object({{names[0], row[0]}, {names[1], row[1]}, {names[2], row[2]}}));
  }
  return Json::array(items);
}

std::string indented(const std::vector<Row>& rows) {
  return "  " + join(report::align(rows), "\n  ");
}

}  // namespace

std::string describe_dry_run(const Options& options, const Plan& plan, bool is_run) {
  const auto steps = timeline(plan, is_run);
  const auto grace = plan.timing.grace_period().count();
  if (plan.json) {
    return Json::object({{"in_kubernetes", plan.in_kubernetes},
                         {"timeline", to_json(steps, {"ends", "step", "action"})},
                         {"values", to_json(values(options), {"option", "value", "origin"})},
                         {"grace_period_seconds", grace}})
        .text();
  }
  return fmt::format(
      "When each step ends, with the defaults for {}:\n{}\n{}{}\nValues:\n{}\n\n"
      "The least grace period that fits is {}s: --deadline, --exit-timeout and 1s to spare.",
      plan.in_kubernetes ? "a pod" : "outside a pod (KUBERNETES_SERVICE_HOST is not set)",
      indented(steps),
      plan.recognises ? "This is for an unknown program. A known server gets its own preset.\n"
                      : "",
      plan.portless_timing == plan.timing
          ? ""
          : "The default --delay and --settle are 0 if the backend has no socket to serve on.\n",
      indented(values(options)), grace);
}

}  // namespace ebbtide::cli
