#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ebbtide/sys/socket.hpp"

/// Sockets by /proc/net, or by /proc/PID/net for that process's network namespace.
namespace ebbtide::sys {

/// Reads one line of tcp, tcp6, udp or udp6; nothing for the heading.
std::optional<Socket> parse_socket_row(std::string_view line);

/// Visits every row of `path` and of its IPv6 twin, which is absent where IPv6 is off.
Status list_by_proc(const std::string& path, const SocketVisitor& visit);

/// From the text of snmp: how many TCP connections the network namespace has ever accepted.
std::optional<std::uint64_t> parse_passive_opens(std::string_view text);

}  // namespace ebbtide::sys
