#pragma once

#include <optional>
#include <vector>

#include "ebbtide/core/address.hpp"
#include "ebbtide/core/time.hpp"

namespace ebbtide {

/// The traffic that the kernel counted before the drain began, over the backend's whole life.
struct AverageRate {
  double per_second = 0;
};

/// When clients arrived lately, and what follows from that about a silence.
class ArrivalLog {
 public:
  /// Arrivals may be noted in any order, and may date from before the stop request. Those within
  /// 10 ms of each other count as one.
  void note(Duration when, const Address& peer);

  std::optional<Duration> last() const;

  /// How long a silence must last to show that this traffic has moved away, and is not merely
  /// between two clients. Returns nothing where too few arrivals are known to tell.
  ///
  /// Every arrival after `watched_since` has been noted. Of the earlier ones, only some have.
  std::optional<Duration> quiet_window(Duration watched_since, const AverageRate& average) const;

  /// The address that all the latest arrivals came from at even intervals, as a probe's do.
  std::optional<Address> regular_peer() const;

 private:
  struct Arrival {
    Duration when;
    Address peer;
  };

  bool agrees_with(const AverageRate& average, Duration watched_since) const;

  std::vector<Arrival> arrivals_;  ///< The oldest first.
};

}  // namespace ebbtide
