#include "ebbtide/core/timing.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace ebbtide {
namespace {

Timing defaults_for(Platform platform) {
  // The kubelet kills at 30s, and Docker at 10s.
  if (platform == Platform::kubernetes) return {.delay = 3s, .settle = 1s};
  if (platform == Platform::container) return {.deadline = 5s, .exit_timeout = 4s};
  return {};
}

Error longer_than(Duration delay, const char* option, Duration limit) {
  return Error{fmt::format("--delay {} is longer than {} {}; shorten the delay or raise {}",
                           format_duration(delay), option, format_duration(limit), option)};
}

}  // namespace

std::chrono::seconds Timing::grace_period() const {
  return std::chrono::ceil<std::chrono::seconds>(end()) + 1s;
}

Result<Timing> resolve_timing(const GivenTiming& given, Platform platform) {
  Timing timing = defaults_for(platform);
  if (given.delay) {
    if (given.deadline && *given.delay > *given.deadline) {
      return longer_than(*given.delay, "--deadline", *given.deadline);
    }
    if (given.max_delay && *given.delay > *given.max_delay) {
      return longer_than(*given.delay, "--max-delay", *given.max_delay);
    }
    timing.deadline += std::max(*given.delay - timing.delay, Duration{});
  }
  timing.deadline = given.deadline.value_or(timing.deadline);
  timing.delay = given.delay.value_or(
      std::min({timing.delay, timing.deadline / 2, given.max_delay.value_or(timing.delay)}));
  timing.max_delay = std::min(given.max_delay.value_or(std::max(timing.deadline / 2, timing.delay)),
                              timing.deadline);
  timing.doubt_limit =
      given.max_delay ? timing.max_delay : std::min<Duration>(timing.max_delay, 10s);
  timing.settle_adapts = !given.settle && timing.settle > 0s;
  timing.settle = given.settle.value_or(timing.settle);
  timing.exit_timeout = given.exit_timeout.value_or(timing.exit_timeout);
  return timing;
}

}  // namespace ebbtide
