#include "ebbtide/stop/engine/lull.hpp"

#include <algorithm>

#include "ebbtide/stop/engine/tuning.hpp"

namespace ebbtide {
namespace {

constexpr Duration long_request = tuning::lull_search / 2;
constexpr Duration learning = tuning::lull_search * 7 / 10;
/// A little short of the whole, so that the signal is out before the search's time is over.
constexpr Duration last_chance = tuning::lull_search * 9 / 10;

Duration oldest_request(Duration now, const ConnectionCount& count) {
  return std::min(count.busy.oldest.value_or(now), count.neighbours.oldest.value_or(now));
}

}  // namespace

bool runs_long_request(Duration now, const ConnectionCount& count) {
  return now - oldest_request(now, count) >= long_request;
}

bool LullSearch::should_signal_now(Duration now, const ConnectionCount& count) {
  if (runs_long_request(now, count)) start_ = now;
  if (start_ == now || oldest_request(now, count) <= first_start_) return false;
  const Count in_flight = count.awaited + count.neighbours.count;
  if (now - start_ < learning) {
    fewest_ = std::min(fewest_, in_flight);
    return false;
  }
  return in_flight <= fewest_ || now - start_ >= last_chance;
}

}  // namespace ebbtide
