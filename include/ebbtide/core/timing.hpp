#pragma once

#include <optional>

#include "ebbtide/core/result.hpp"
#include "ebbtide/core/time.hpp"

namespace ebbtide {

/// How long after the doubt limit a drain looks for a moment with no request in flight.
inline constexpr Duration lull_search = 2s;

/// The times of one stop. All but `settle` and `exit_timeout` count from the stop request.
struct Timing {
  Duration delay{};
  Duration settle{};  ///< 0 turns the watch for arrivals off.
  Duration max_delay = 10s;
  Duration deadline = 20s;
  Duration exit_timeout = 8s;
  /// How long the backend keeps serving when nothing proves that its traffic has moved away.
  Duration doubt_limit = 10s;
  /// Whether `settle` is only the shortest quiet window, which sparse traffic lengthens.
  bool settle_adapts = false;

  /// When the final signal is due.
  Duration end() const { return deadline + exit_timeout; }
  /// The shortest grace period, in whole seconds, that leaves a margin after `end`.
  std::chrono::seconds grace_period() const;

  bool operator==(const Timing&) const = default;
};

/// The times that the user gave.
struct GivenTiming {
  std::optional<Duration> delay;
  std::optional<Duration> settle;
  std::optional<Duration> max_delay;
  std::optional<Duration> deadline;
  std::optional<Duration> exit_timeout;
};

/// Where ebbtide runs, which decides the defaults.
enum class Platform { kubernetes, container, host };

/// Fills in the defaults. The error names the options that contradict each other.
Result<Timing> resolve_timing(const GivenTiming& given, Platform platform);

}  // namespace ebbtide
