#include "ebbtide/cli/dry_run.hpp"

#include <fmt/format.h>

#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/report/json.hpp"
#include "ebbtide/base/report/table.hpp"
#include "ebbtide/stop/engine/timeline.hpp"
#include "ebbtide/stop/plan/resolve.hpp"

namespace ebbtide::cli {
namespace {

using report::Json;
using report::Row;

std::string span_of(Duration from, Duration to) {
  if (to >= no_deadline) return "from " + format_duration(from);
  return from == to ? "at " + format_duration(from)
                    : format_duration(from) + " to " + format_duration(to);
}

/// Each row has when the step ends, its name, and what it does.
std::vector<Row> timeline(const Plan& plan, bool is_run) {
  const Timing& timing = plan.timing;
  const Signal stop_signal =
      is_run ? plan.signals.stop_signal(plan.signals.stop_on.front()) : plan.drain_signal();
  const bool waits_for_exit = is_run || stop_signal != no_signal || plan.wait_exit;
  std::vector<Row> rows{
      {span_of(0s, 0s), "request",
       is_run ? "receive " + join(texts_of(plan.signals.stop_on, signal_name), ", ") : "start"}};
  for (const auto& step : make_timeline(plan, stop_signal, waits_for_exit)) {
    rows.push_back({span_of(step.earliest_end, step.latest_end), std::string{to_string(step.phase)},
                    step.action});
  }
  if (!waits_for_exit) {
    rows.push_back({rows.back().front(), "return", "leave the signal to the platform"});
  }
  const auto add_late_signal = [&](Duration due, const char* name, Signal signal) {
    if (signal == no_signal) return;
    rows.push_back({span_of(due, due), name,
                    "send " + signal_name(signal) + " if the backend is still there"});
  };
  add_late_signal(timing.deadline + plan.deadline_signal_delay(), "second", plan.deadline_signal);
  add_late_signal(timing.end(), "final", plan.final_signal);
  return rows;
}

/// The value that the preset gives to `option`, if any. `auto` has none until it sees the server.
Words preset_values(const Option& option, const Preset* preset) {
  if (preset == nullptr || preset->recognises) return {};
  for (const auto& entry : describe_preset(*preset)) {
    const auto [name, value] = cut(entry, '=');
    if (name == option.name.substr(2)) return {std::string{value}};
  }
  return {};
}

/// The values of `option`, and where they come from.
std::pair<Words, const char*> values_of(const Option& option, const Preset* preset) {
  if (option.origin != Origin::unset) {
    return {option.values(), option.origin == Origin::flag ? "flag" : "variable"};
  }
  // Injection chooses a preset without the option.
  if (option.name == "--preset" && preset != nullptr) {
    return {{std::string{preset->name}}, "default"};
  }
  auto from_preset = preset_values(option, preset);
  if (!from_preset.empty()) return {std::move(from_preset), "preset"};
  return {option.show(), "default"};
}

/// `value` as one word of a shell's command line.
std::string for_shell(const std::string& value) {
  if (value.find_first_of(" \t\n\"'`$&|;<>()[]{}*?!#~\\") == std::string::npos) return value;
  std::string word = "'";
  for (const char c : value) word += c == '\'' ? std::string{"'\\''"} : std::string{c};
  return word + "'";
}

/// Each row has the option, its value and its origin.
std::vector<Row> values(const Options& options, const Settings& settings) {
  std::vector<Row> rows;
  for (const auto& option : options.all()) {
    if (option.name == "--dry-run") continue;
    const auto [texts, origin] = values_of(option, settings.preset);
    for (const auto& value : texts) {
      if (value.empty()) continue;
      Row row{std::string{option.name}, option.redacted(value), origin};
      if (!settings.values.json) row[1] = option.is_flag() ? "" : for_shell(row[1]);
      if (!settings.values.json && option.is_flag() && value != "true") row[0] += "=" + value;
      rows.push_back(std::move(row));
    }
  }
  return rows;
}

Json to_json(const std::vector<Row>& rows, std::array<std::string_view, 3> names) {
  std::vector<Json> items;
  for (const auto& row : rows) {
    items.push_back(Json::object({{names[0], row[0]}, {names[1], row[1]}, {names[2], row[2]}}));
  }
  return Json::array(items);
}

}  // namespace

std::string describe_dry_run(const Options& options, const Settings& settings, const Plan& plan) {
  const auto steps = timeline(plan, settings.command == PlanFor::run);
  const auto grace = plan.timing.grace_period().count();
  if (plan.json) {
    const Timing& timing = plan.timing;
    const auto times = Json::object({{"sleep", to_seconds(timing.sleep)},
                                     {"safe_sleep", to_seconds(timing.safe_sleep)},
                                     {"max_delay", to_seconds(timing.max_delay)},
                                     {"deadline", to_seconds(timing.deadline)},
                                     {"exit_timeout", to_seconds(timing.exit_timeout)}});
    return Json::object(
               {{"in_kubernetes", plan.in_kubernetes},
                {"timeline", to_json(steps, {"ends", "step", "action"})},
                {"values", to_json(values(options, settings), {"option", "value", "origin"})},
                {"times", times},
                {"grace_period_seconds", grace}})
        .text();
  }
  return fmt::format(
      "When each step ends, with the defaults for {}:\n  {}\n{}\nValues:\n  {}\n\n"
      "The least grace period that fits is {}s: --deadline, --exit-timeout and 1s to spare.",
      plan.in_kubernetes ? "a pod" : "outside a pod (KUBERNETES_SERVICE_HOST is not set)",
      join(report::align(steps), "\n  "),
      plan.recognises ? "This is for an unknown program. A known server gets its own preset.\n"
                      : "",
      join(report::align(values(options, settings)), "\n  "), grace);
}

}  // namespace ebbtide::cli
