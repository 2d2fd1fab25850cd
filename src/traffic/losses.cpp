#include "ebbtide/traffic/losses.hpp"

#include <utility>

namespace ebbtide::traffic {

void Losses::note(Duration when, Ending ending) {
  if (ending == Ending::finished) return;
  if (from_) {
    if (when < *from_ || (ending == Ending::after_a_write && when > *from_ + 500ms)) return;
    if (ending == Ending::cut) ++cut_;
    if (ending != Ending::cut) last_doubtful_ = when;
    return;
  }
  if (!recent_.empty() && when - recent_.front().when > 2s) {
    std::erase_if(recent_, [&](const Entry& entry) { return when - entry.when > 1s; });
  }
  recent_.push_back({when, ending});
}

void Losses::count_from(Duration when) {
  if (from_) return;
  from_ = when;
  for (const auto& entry : std::exchange(recent_, {})) note(entry.when, entry.ending);
}

}  // namespace ebbtide::traffic
