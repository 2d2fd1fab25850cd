#pragma once

#include "ebbtide/core/time.hpp"

namespace ebbtide {

/// What a stop must know about a container to which the fleet's policy has added ebbtide.
struct Injection {
  /// Whether the hook only sleeps for Timing::sleep, and measures.
  bool observes = false;
  /// How long the container's own hook slept. It outlives a neighbour that slept less by as much.
  Duration old_sleep{};

  bool operator==(const Injection&) const = default;
};

}  // namespace ebbtide
