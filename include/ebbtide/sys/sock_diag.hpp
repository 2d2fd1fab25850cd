#pragma once

#include <string_view>

#include "ebbtide/sys/fd.hpp"
#include "ebbtide/sys/socket.hpp"

/// TCP sockets by NETLINK_SOCK_DIAG, which needs no privilege.
namespace ebbtide::sys {

enum class DiagProgress { more, done, failed };

/// Reads one datagram of a listing or of events.
DiagProgress parse_diag(std::string_view datagram, const SocketVisitor& visit);

/// Lists IPv4 and IPv6 in constant memory. Returns false if netlink is not to be had.
bool list_by_netlink(const SocketQuery& query, const SocketVisitor& visit);

/// A descriptor that is told of the end of each TCP socket in our network namespace.
Fd subscribe_to_closes();

/// Visits the closes that are waiting, or a bounded share of a flood. Returns false if some were
/// lost.
bool read_closes(const Fd& subscription, const SocketVisitor& visit);

}  // namespace ebbtide::sys
