#include "ebbtide/core/timing.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "ebbtide/core/text.hpp"

namespace ebbtide {
namespace {

/// The customary preStop `sleep 10`. By default ebbtide serves at least as long when in doubt.
constexpr Duration customary_sleep = 10s;
/// The least time between the end of a plan and the platform's KILL.
constexpr std::chrono::seconds margin = 1s;

Timing defaults_for(Platform platform) {
  if (platform == Platform::kubernetes) return {.delay = 3s, .settle = 1s};
  if (platform == Platform::container) return {.deadline = 5s, .exit_timeout = 4s};
  return {};
}

Error longer_than(Duration delay, const char* option, Duration limit) {
  return Error{fmt::format("--delay {} is longer than {} {}; shorten the delay or raise {}",
                           format_duration(delay), option, format_duration(limit), option)};
}

/// The longest of the times that were given for settling, with its option.
std::pair<Duration, const char*> longest_settling(const GivenTiming& given) {
  std::pair longest{given.delay.value_or(0s), "--delay"};
  if (given.settle > longest.first) longest = {*given.settle, "--settle"};
  if (given.max_delay > longest.first) longest = {*given.max_delay, "--max-delay"};
  return longest;
}

/// Two thirds of the period, but at least the customary sleep. A period that has no room for that
/// sleep is halved instead, so that the backend still has time to exit.
Duration default_deadline(Duration grace_period) {
  if (grace_period < customary_sleep + 2 * margin) return grace_period / 2;
  return std::max<Duration>(std::chrono::floor<std::chrono::seconds>(grace_period * 2 / 3),
                            customary_sleep);
}

/// Sets the deadline and the exit time-out, so that together they fill the grace period.
Status divide_grace_period(const GivenTiming& given, Duration grace_period, Timing& timing) {
  if (grace_period < 2 * margin) {
    return Error{fmt::format("--grace-period {} leaves no time to drain; give at least 2s",
                             format_duration(grace_period))};
  }
  // The kubelet's clock starts before ebbtide hears of the stop, so spare more where that is cheap.
  const Duration budget = grace_period - (grace_period >= 30s ? 2 * margin : margin);
  const auto [settling, settling_option] = longest_settling(given);
  timing.deadline = given.deadline.value_or(
      std::max(settling,
               given.exit_timeout ? budget - *given.exit_timeout : default_deadline(grace_period)));
  timing.exit_timeout = given.exit_timeout.value_or(std::max(budget - timing.deadline, Duration{}));
  if (timing.end() + margin <= grace_period) return Done{};

  std::vector<std::string> causes;
  if (given.deadline || settling > 0s) {
    causes.push_back(fmt::format("{} {}", given.deadline ? "--deadline" : settling_option,
                                 format_duration(timing.deadline)));
  }
  if (given.exit_timeout)
    causes.push_back("--exit-timeout " + format_duration(*given.exit_timeout));
  return Error{fmt::format(
      "{} and 1s to spare do not fit in --grace-period {}; shorten them, or allow {}s",
      join(causes, ", "), format_duration(grace_period), timing.grace_period().count())};
}

}  // namespace

std::chrono::seconds Timing::grace_period() const {
  return std::chrono::ceil<std::chrono::seconds>(end()) + margin;
}

Duration Timing::earliest_settle_end() const {
  return std::max(delay, std::min(settle, max_delay));
}

Duration Timing::unproven_settle_end() const {
  return settle > 0s ? std::max(earliest_settle_end(), doubt_limit) : delay;
}

Duration Timing::latest_settle_end() const { return settle > 0s ? max_delay : delay; }

Duration Timing::lull_search_end() const { return std::min(doubt_limit + lull_search, deadline); }

std::optional<std::chrono::seconds> default_grace_period(Platform platform) {
  if (platform == Platform::host) return std::nullopt;
  return platform == Platform::kubernetes ? 30s : 10s;
}

Result<Timing> resolve_timing(const GivenTiming& given, Platform platform) {
  if (given.delay && given.deadline && *given.delay > *given.deadline) {
    return longer_than(*given.delay, "--deadline", *given.deadline);
  }
  if (given.delay && given.max_delay && *given.delay > *given.max_delay) {
    return longer_than(*given.delay, "--max-delay", *given.max_delay);
  }
  Timing timing = defaults_for(platform);
  if (given.grace_period) {
    const auto divided = divide_grace_period(given, *given.grace_period, timing);
    if (!divided) return divided.failure();
  } else {
    const auto extra_delay = std::max(given.delay.value_or(0s) - timing.delay, Duration{});
    timing.deadline = given.deadline.value_or(timing.deadline + extra_delay);
    timing.exit_timeout = given.exit_timeout.value_or(timing.exit_timeout);
  }
  timing.delay = given.delay.value_or(
      std::min({timing.delay, timing.deadline / 2, given.max_delay.value_or(timing.delay)}));
  auto max_delay = std::max(timing.deadline / 2, timing.delay);
  if (given.grace_period && !given.deadline) max_delay = std::max(max_delay, customary_sleep);
  timing.max_delay = std::min(given.max_delay.value_or(max_delay), timing.deadline);
  timing.doubt_limit =
      given.max_delay ? timing.max_delay : std::min(timing.max_delay, customary_sleep);
  timing.settle_adapts = !given.settle && timing.settle > 0s;
  timing.settle = given.settle.value_or(timing.settle);
  return timing;
}

Timing without_default_settling(Timing timing, const GivenTiming& given) {
  timing.delay = given.delay.value_or(0s);
  timing.settle = given.settle.value_or(0s);
  timing.settle_adapts = false;
  return timing;
}

}  // namespace ebbtide
