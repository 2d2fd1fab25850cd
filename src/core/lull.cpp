#include "ebbtide/core/lull.hpp"

#include <algorithm>

namespace ebbtide {
namespace {

constexpr Duration learning = lull_search * 7 / 10;
/// A little short of the whole, so that the signal is out before the search's time is over.
constexpr Duration last_chance = lull_search * 9 / 10;

}  // namespace

bool LullSearch::settles_for(Duration now, const ConnectionCount& count) {
  if (count.oldest_request && *count.oldest_request <= limit_) {
    if (now - limit_ > lull_search / 2) start_ = now;
    return false;
  }
  if (now - start_ < learning) {
    fewest_ = std::min(fewest_, count.awaited);
    return false;
  }
  return count.awaited <= fewest_ || now - start_ >= last_chance;
}

}  // namespace ebbtide
