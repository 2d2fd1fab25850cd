#include "ebbtide/cluster/stops/stop.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "ebbtide/base/core/suggest.hpp"
#include "ebbtide/base/core/text.hpp"

namespace ebbtide::stops {
namespace {

std::string describe(const std::optional<Message>& message) {
  if (!message) return "no verdict";
  auto text = fmt::format("verdict {}", to_string(message->verdict));
  if (!message->doubts.empty()) text += " (" + join(message->doubts, ", ") + ")";
  if (message->requests_cut > 0) text += ", " + counted(message->requests_cut, "request") + " cut";
  return text;
}

}  // namespace

std::uint64_t Stop::identity() const {
  auto key = fmt::format("{} {} {}", namespace_name, pod, uid);
  if (trigger == Trigger::restarted) {
    key += fmt::format(" {} {}", container, exited_at.value_or(time).time_since_epoch().count());
  }
  return std::hash<std::string>{}(key);
}

bool Stop::dismisses_clients() const {
  return contains(setup.preset, "graceful") || (message && message->sessions_ended > 0);
}

report::Json EndingCounts::to_json() const {
  report::Fields counts;
  for (const auto result : all_endings) counts.push_back({to_string(result), (*this)[result]});
  return report::Json::object(counts);
}

std::string describe(const Stop& stop) {
  if (stop.result == PodEnding::not_running) return "it was not running";
  if (!stop.exit_code) return "it went away before its containers' exits were seen";
  return fmt::format(
      "container {} {} with status {}{}{}; {}", stop.container,
      stop.result == PodEnding::killed ? "was killed at the end of its grace period," : "exited",
      *stop.exit_code, stop.reason == "OOMKilled" ? " (OOMKilled)" : "",
      stop.duration ? " after " + format_duration(*stop.duration) : "", describe(stop.message));
}

std::vector<std::string> FailOn::choices() {
  std::vector<std::string> known{"unverified"};
  for (const auto result : all_endings) {
    if (result > PodEnding::clean) known.emplace_back(to_string(result));
  }
  return known;
}

Result<std::string> FailOn::parse_name(std::string_view text) {
  const FailOn known{choices()};
  auto name = to_lower(text);
  if (known.has(name)) return name;
  return Error{fmt::format("not a result to fail on{}; choose from {}",
                           did_you_mean(name, known.names), join(known.names, ", "))};
}

bool FailOn::has(std::string_view name) const {
  return std::ranges::find(names, name) != names.end();
}

bool FailOn::matches(const Stop& stop) const {
  return has(to_string(stop.result)) || (stop.is_unverified() && has_unverified());
}

}  // namespace ebbtide::stops
