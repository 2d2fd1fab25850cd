#pragma once

#include <cstdint>
#include <span>

#include "ebbtide/base/core/reading.hpp"

namespace ebbtide::traffic {

/// What the times of a caller's visits suggest about it.
enum class Rhythm : std::uint8_t {
  traffic,
  rare,      ///< It came once or twice, as a slow probe does, and a straggler too.
  periodic,  ///< It came at least three times, at even intervals and to the end.
};

/// A new connection with its handshake and first request, or a later request on it.
struct Visit {
  Duration when{};
  Address peer;
  bool kept = false;  ///< It came on a connection that was open already.
  std::uint64_t connection = 0;
  Count requests = 1;
  Port port = 0;
  Duration last_request = when;
  Duration last_answer = when;
  bool may_be_probe = true;  ///< Neither a kubelet nor Prometheus sends datagrams or bursts.
  Rhythm rhythm = Rhythm::traffic;
};

/// Sets `rhythm` in each of `visits`, which are in order and are all that came from `from` until
/// `now`.
///
/// Probes, health checks and scrapers come at even intervals of a second or more, to the very end.
/// One that has come once or twice may be such a caller too, but only a few are given that benefit.
/// A caller may share its address with traffic, and is then told from it once that has ended.
void mark_periodic(std::span<Visit> visits, Duration from, Duration now);

}  // namespace ebbtide::traffic
