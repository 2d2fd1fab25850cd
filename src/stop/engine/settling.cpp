#include "ebbtide/stop/engine/settling.hpp"

#include <algorithm>
#include <utility>

#include "ebbtide/stop/engine/tuning.hpp"

namespace ebbtide {

Duration settle_end(const Timing& timing, const TrafficReport& traffic) {
  const Arrivals& arrivals = traffic.arrivals;
  Duration end = timing.sleep;
  const auto serve_until = [&end](Duration wanted, Duration limit) {
    end = std::max(end, std::min(wanted, limit));
  };
  const Duration silence = std::max(arrivals.ending_silence, tuning::shortest_watch);

  // With a very short sleep, it takes a moment to see whether anyone is calling at all.
  serve_until(traffic.watched_since + tuning::shortest_watch, timing.max_delay);
  // Traffic that cannot be seen may still be coming, and so may traffic that passes for probes.
  const auto most_probes =
      (traffic.as_of - traffic.watched_since) / tuning::shortest_gap_of_all_probes;
  if (traffic.visibility == Visibility::partial ||
      std::cmp_greater(arrivals.set_aside, most_probes)) {
    serve_until(timing.safe_sleep, timing.safe_sleep);
  }
  // Requests on existing connections extend the wait no further than the safe sleep, because some
  // clients never disconnect.
  if (arrivals.last_request > 0s) serve_until(*arrivals.last_request + silence, timing.safe_sleep);
  if (arrivals.last_connection > 0s) {
    serve_until(*arrivals.last_connection + silence, timing.max_delay);
  }
  return end;
}

}  // namespace ebbtide
