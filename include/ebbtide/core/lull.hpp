#pragma once

#include <limits>

#include "ebbtide/core/timing.hpp"
#include "ebbtide/core/traffic_report.hpp"

namespace ebbtide {

/// Picks the moment to signal a server whose clients never leave.
///
/// The engine signals at once in a lull, when no request is in flight. This class decides when to
/// stop hoping for one. A moment that has passed cannot be taken back, so it first learns how quiet
/// the server gets, and then takes the next moment that is as quiet.
class LullSearch {
 public:
  explicit LullSearch(Duration start) : limit_(start), start_(start) {}

  /// Takes a count with requests in flight, and returns whether to signal in spite of them. It
  /// never does while a request is running that began before the search.
  bool settles_for(Duration now, const ConnectionCount& count);

 private:
  Duration limit_;
  Duration start_;  ///< Later than `limit_` if a long request has used up the search's time.
  Count fewest_ = std::numeric_limits<Count>::max();
};

}  // namespace ebbtide
