#pragma once

#include <optional>

#include "ebbtide/core/timing.hpp"
#include "ebbtide/core/traffic_report.hpp"
#include "ebbtide/core/verdict.hpp"

namespace ebbtide {

struct SettleEnd {
  Duration when{};
  /// Set if a limit ends the phase before there is evidence that the traffic has moved away.
  std::optional<Doubt> doubt;
};

/// When the settle phase ends, if no client arrives after those in `traffic`.
SettleEnd settle_end(const Timing& timing, const TrafficReport& traffic);

}  // namespace ebbtide
