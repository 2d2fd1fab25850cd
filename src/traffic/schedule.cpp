#include "ebbtide/traffic/schedule.hpp"

#include <algorithm>

namespace ebbtide::traffic {

Duration next_listing(const Schedule& schedule, const TrafficReport& last, Duration cost,
                      std::optional<Count> closes) {
  // Without close events, only listings show what happens, so they may take a quarter of a core.
  const int thrift = closes ? schedule.thrift : std::min(schedule.thrift, 4);
  // Once listings are a second apart, they may take more of a core, up to a fifteenth.
  auto due = last.as_of + std::max({schedule.period, std::min<Duration>(cost * thrift, 1s),
                                    cost * std::min(thrift, 15)});
  // However urgent a listing is, the backend keeps most of the core.
  if (schedule.needed_at) {
    const auto rested = last.completed + std::max<Duration>(cost * 3, 500us);
    due = std::min(due, std::max(*schedule.needed_at, rested));
  }
  if (schedule.after_closes > 0 && closes >= schedule.after_closes) {
    due = std::min(due, last.completed + cost * 8);
  }
  return due;
}

}  // namespace ebbtide::traffic
