#pragma once

#include <algorithm>
#include <optional>

#include "ebbtide/core/time.hpp"

namespace ebbtide::kube {

/// A command's `--timeout`. Nothing new begins after the deadline except one last look at the
/// cluster, and whatever is still under way at the cutoff is abandoned.
struct TimeLimit {
  Instant deadline = Instant::max();
  Instant cutoff = Instant::max();

  /// A timeout of 0 means "look once", so it leaves that one look the time to finish.
  static TimeLimit from(Instant start, std::optional<Duration> timeout) {
    if (!timeout) return {};
    return {start + *timeout, start + *timeout + (*timeout == 0s ? 30s : 1s)};
  }

  /// The time for a step that begins `now`: `most`, or less if the cutoff comes first.
  Duration allow(Instant now, Duration most) const {
    return std::chrono::ceil<std::chrono::milliseconds>(
        std::clamp<Duration>(cutoff - now, 1ms, most));
  }
};

}  // namespace ebbtide::kube
