#include "ebbtide/core/settling.hpp"

#include <algorithm>

namespace ebbtide {
namespace {

constexpr Duration never = Duration::max();

/// The silence that counts as evidence; absent if none would.
std::optional<Duration> quiet_window(const Timing& timing, const TrafficReport& traffic) {
  if (!timing.settle_adapts) return timing.settle;
  if (!traffic.quiet_window) return std::nullopt;
  return std::max(timing.settle, *traffic.quiet_window);
}

/// When the silence will have become evidence.
Duration quiet_at(const Timing& timing, const TrafficReport& traffic) {
  if (traffic.visibility == Visibility::partial) return never;
  if (traffic.visibility != Visibility::full && !traffic.last_arrival) {
    return timing.settle_adapts ? 0s : timing.settle;
  }
  const auto window = quiet_window(timing, traffic);
  // Only the silence that was watched is certain.
  return window ? std::max(traffic.last_arrival.value_or(0s), traffic.watched_since) + *window
                : never;
}

/// New connections hold the phase beyond the doubt limit, but only while they are frequent. So a
/// probe every ten seconds cannot use up half of a long deadline.
Duration held_by_connections(const Timing& timing, const TrafficReport& traffic) {
  if (traffic.last_connection <= 0s) return 0s;
  const auto window = quiet_window(timing, traffic).value_or(never);
  return *traffic.last_connection + (window <= 3 * timing.settle ? window : timing.settle);
}

}  // namespace

SettleEnd settle_end(const Timing& timing, const TrafficReport& traffic) {
  if (timing.settle == 0s) return {timing.latest_settle_end()};
  const auto quiet = quiet_at(timing, traffic);
  const auto wanted = std::max(
      {timing.delay, std::min(quiet, timing.idle_from), held_by_connections(timing, traffic)});
  const auto when = std::min(wanted, timing.latest_settle_end());
  if (quiet <= when) return {when};
  if (traffic.visibility == Visibility::partial) return {when, Doubt::traffic_unseen};
  const bool arriving = traffic.last_arrival > std::max<Duration>(when - 2 * timing.settle, 0s);
  return {when, arriving ? Doubt::still_arriving : Doubt::sparse_traffic};
}

}  // namespace ebbtide
