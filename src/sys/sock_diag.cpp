#include "ebbtide/sys/sock_diag.hpp"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "ebbtide/core/text.hpp"

namespace ebbtide::sys {
namespace {

/// The start of `bytes` as a T. What is missing, as from an older kernel, reads as zeros.
template <typename T>
T load(std::string_view bytes) {
  T value{};
  if (!bytes.empty()) std::memcpy(&value, bytes.data(), std::min(bytes.size(), sizeof value));
  return value;
}

/// Removes a message or an attribute of `length` bytes with its padding, and returns what follows
/// its header; nothing if the length is impossible.
std::optional<std::string_view> take_payload(std::string_view& bytes, std::size_t length,
                                             std::size_t header) {
  if (length < header || length > bytes.size()) return std::nullopt;
  return take_prefix(bytes, NLMSG_ALIGN(length)).substr(header, length - header);
}

/// Converts a port to or from network order.
constexpr Port swapped(Port port) {
  return std::endian::native == std::endian::big ? port : static_cast<Port>(port << 8 | port >> 8);
}

constexpr std::uint32_t bit(TcpState state) { return 1U << static_cast<unsigned>(state); }

std::optional<Activity> find_activity(std::string_view attributes) {
  while (!attributes.empty()) {
    const auto header = load<nlattr>(attributes);
    const auto payload = take_payload(attributes, header.nla_len, sizeof header);
    if (!payload) break;
    if (header.nla_type != INET_DIAG_INFO) continue;
    const auto info = load<tcp_info>(*payload);
    return Activity{info.tcpi_last_data_sent * 1ms, info.tcpi_last_data_recv * 1ms,
                    info.tcpi_bytes_acked > 0, info.tcpi_bytes_received > 0};
  }
  return std::nullopt;
}

Socket read_socket(std::string_view payload) {
  const auto row = load<inet_diag_msg>(take_prefix(payload, sizeof(inet_diag_msg)));
  const std::size_t size = row.idiag_family == AF_INET ? 4 : 16;
  return {
      .local = {Address::from_bytes(row.id.idiag_src, size), swapped(row.id.idiag_sport)},
      .remote = {Address::from_bytes(row.id.idiag_dst, size), swapped(row.id.idiag_dport)},
      .state = static_cast<TcpState>(row.idiag_state),
      .unread = row.idiag_rqueue,
      .unacknowledged = row.idiag_wqueue,
      .inode = row.idiag_inode,
      .activity = find_activity(payload),
  };
}

Fd open_netlink() { return Fd{::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG)}; }

bool send_query(const Fd& netlink, const SocketQuery& query) {
  // This older request lists both families in one walk of the kernel's table; the newer takes two.
  struct {
    nlmsghdr header;
    inet_diag_req body;
  } request{};
  request.header.nlmsg_len = sizeof request;
  request.header.nlmsg_type = TCPDIAG_GETSOCK;
  request.header.nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
  constexpr std::uint32_t all_states = bit(TcpState::closing) * 2 - 1;
  request.body.idiag_states =
      query.listeners ? bit(TcpState::listening)
                      : all_states & ~(bit(TcpState::listening) | bit(TcpState::time_wait));
  request.body.id.idiag_sport = swapped(query.port);
  request.body.idiag_ext = query.with_activity ? 1U << (INET_DIAG_INFO - 1) : 0;
  return ::send(netlink.get(), &request, sizeof request, 0) == sizeof request;
}

}  // namespace

DiagProgress parse_diag(std::string_view datagram, const SocketVisitor& visit) {
  while (!datagram.empty()) {
    const auto header = load<nlmsghdr>(datagram);
    const auto payload = take_payload(datagram, header.nlmsg_len, sizeof header);
    if (!payload || header.nlmsg_type == NLMSG_ERROR) return DiagProgress::failed;
    if (header.nlmsg_type == NLMSG_DONE) {
      return load<int>(*payload) < 0 ? DiagProgress::failed : DiagProgress::done;
    }
    if (payload->size() < sizeof(inet_diag_msg)) return DiagProgress::failed;
    visit(read_socket(*payload));
  }
  return DiagProgress::more;
}

bool list_by_netlink(const SocketQuery& query, const SocketVisitor& visit) {
  const Fd netlink = open_netlink();
  if (!netlink || !send_query(netlink, query)) return false;
  std::array<char, 32768> buffer;
  auto progress = DiagProgress::more;
  while (progress == DiagProgress::more) {
    // The kernel makes each datagram within the call before, so there is never a wait.
    const auto size = ::recv(netlink.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (size <= 0) return false;
    progress = parse_diag({buffer.data(), static_cast<std::size_t>(size)}, visit);
  }
  return progress == DiagProgress::done;
}

Fd subscribe_to_closes() {
  Fd netlink = open_netlink();
  if (!netlink) return netlink;
  const sockaddr_nl groups{
      .nl_family = AF_NETLINK,
      .nl_groups = 1U << (SKNLGRP_INET_TCP_DESTROY - 1) | 1U << (SKNLGRP_INET6_TCP_DESTROY - 1)};
  if (::bind(netlink.get(), reinterpret_cast<const sockaddr*>(&groups), sizeof groups) != 0) {
    return {};
  }
  const int room = 1 << 20;  // The kernel caps it at net.core.rmem_max.
  ::setsockopt(netlink.get(), SOL_SOCKET, SO_RCVBUF, &room, sizeof room);
  return netlink;
}

bool read_closes(const Fd& subscription, const SocketVisitor& visit) {
  constexpr int most = 2048;
  std::array<char, 4096> buffer;
  bool whole = true;
  for (int taken = 0; taken < most; ++taken) {
    const auto size = ::recv(subscription.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (size < 0 && errno != ENOBUFS) return whole && errno == EAGAIN;
    if (size < 0 || parse_diag({buffer.data(), static_cast<std::size_t>(size)}, visit) ==
                        DiagProgress::failed) {
      whole = false;
    }
  }
  return false;
}

}  // namespace ebbtide::sys
