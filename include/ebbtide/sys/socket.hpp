#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "ebbtide/core/address.hpp"
#include "ebbtide/core/time.hpp"

namespace ebbtide::sys {

/// As the kernel numbers them.
enum class TcpState : std::uint8_t {
  established = 1,
  syn_sent,
  syn_received,
  fin_wait1,
  fin_wait2,
  time_wait,
  closed,
  close_wait,
  last_ack,
  listening,
  closing,
};

/// When and whether data last moved on a connection.
struct Activity {
  Duration since_sent{};
  Duration since_received{};
  bool ever_sent = false;
  bool ever_received = false;
};

/// One row of the kernel's table of sockets.
struct Socket {
  Endpoint local;
  Endpoint remote;
  TcpState state = TcpState::closed;
  std::uint32_t unread = 0;
  std::uint32_t unacknowledged = 0;  ///< A FIN counts as one byte.
  std::uint64_t inode = 0;
  std::optional<Activity> activity;
};

using SocketVisitor = std::function<void(const Socket&)>;

struct SocketQuery {
  /// Listeners, or else connections in any state but TIME_WAIT.
  bool listeners = false;
  /// The one local port that matters, or 0. Only a hint: others may be listed too.
  Port port = 0;
  bool with_activity = false;
};

}  // namespace ebbtide::sys
