#pragma once

#include <limits>

#include "ebbtide/stop/engine/traffic_report.hpp"

namespace ebbtide {

/// Whether a request has run for so long that it is waited for, however many others come and go.
bool runs_long_request(Duration now, const ConnectionCount& count);

/// Picks the moment to signal a server whose clients never leave.
///
/// The engine signals at once in a lull, when no request is in flight. This class decides when to
/// stop hoping for one. A moment that has passed cannot be taken back, so it first learns how quiet
/// the server gets, and then takes the next moment that is as quiet.
class LullSearch {
 public:
  explicit LullSearch(Duration start) : first_start_(start), start_(start) {}

  /// Takes a count with requests in flight, and returns whether to signal in spite of them. It
  /// never does while a request is running that is a long one, or began before the search.
  bool should_signal_now(Duration now, const ConnectionCount& count);

 private:
  Duration first_start_;
  Duration start_;  ///< The search begins again after a long request.
  Count fewest_ = std::numeric_limits<Count>::max();
};

}  // namespace ebbtide
