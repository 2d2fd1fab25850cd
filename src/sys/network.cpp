#include "ebbtide/sys/network.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cstring>

#include "ebbtide/sys/files.hpp"
#include "ebbtide/sys/proc.hpp"
#include "ebbtide/sys/proc_net.hpp"
#include "ebbtide/sys/sock_diag.hpp"

namespace ebbtide::sys {
namespace {

union SocketAddress {
  sockaddr_in6 v6;
  sockaddr_in v4;
  sockaddr any;
};

std::optional<Endpoint> endpoint_by(int (*ask)(int, sockaddr*, socklen_t*), int socket) {
  SocketAddress name{};
  socklen_t size = sizeof name;
  if (ask(socket, &name.any, &size) != 0) return std::nullopt;
  if (name.any.sa_family == AF_INET) {
    return Endpoint{Address::from_bytes(&name.v4.sin_addr, 4), ntohs(name.v4.sin_port)};
  }
  if (name.any.sa_family != AF_INET6) return std::nullopt;
  return Endpoint{Address::from_bytes(&name.v6.sin6_addr, 16), ntohs(name.v6.sin6_port)};
}

Result<Fd> bound_socket(const Endpoint& endpoint) {
  const auto& bytes = endpoint.address.bytes;
  const bool v4 = endpoint.address.is_v4();
  SocketAddress name{};
  if (v4) {
    name.v4 = {.sin_family = AF_INET, .sin_port = htons(endpoint.port)};
    std::memcpy(&name.v4.sin_addr, &bytes[12], 4);
  } else {
    name.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(endpoint.port)};
    std::memcpy(&name.v6.sin6_addr, bytes.data(), bytes.size());
  }
  Fd socket{::socket(name.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (!socket) return system_error("");
  const int on = 1;
  const int off = 0;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (!v4) ::setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  if (::bind(socket.get(), &name.any, sizeof name) != 0) return system_error("");
  return socket;
}

}  // namespace

Network::Network(pid_t pid) {
  // Each namespace has files of its own, and unlike /proc/PID/ns, anyone may look at them.
  struct stat our_table{};
  struct stat its_table{};
  if (proc_is_usable() && ::stat("/proc/net/tcp", &our_table) == 0 &&
      ::stat(proc_path(pid, "net/tcp").c_str(), &its_table) == 0 &&
      our_table.st_ino != its_table.st_ino) {
    directory_ = proc_path(pid, "net/");
    ours_ = false;
  }
}

Status Network::list_tcp(const SocketQuery& query, const SocketVisitor& visit) const {
  if (ours_ && list_by_netlink(query, visit)) return Done{};
  return list_by_proc(directory_ + "tcp", [&](const Socket& socket) {
    const bool listens = socket.state == TcpState::listening;
    if (listens == query.listeners && socket.state != TcpState::time_wait) visit(socket);
  });
}

Status Network::list_udp(const SocketVisitor& visit) const {
  return list_by_proc(directory_ + "udp", visit);
}

std::optional<std::uint64_t> Network::passive_opens() const {
  const auto text = read_file(directory_ + "snmp");
  return text ? parse_passive_opens(*text) : std::nullopt;
}

Fd Network::subscribe() const {
  // A kernel without tcp_diag takes the subscription, and then stays silent.
  const bool works = ours_ && list_by_netlink({.listeners = true}, [](const Socket&) {});
  return works ? subscribe_to_closes() : Fd{};
}

std::optional<Endpoint> local_endpoint(int socket) { return endpoint_by(::getsockname, socket); }
std::optional<Endpoint> remote_endpoint(int socket) { return endpoint_by(::getpeername, socket); }

bool is_local(const Address& address) {
  return address.is_loopback() || static_cast<bool>(bound_socket({address, 0}));
}

Result<Fd> listen_on(const Endpoint& endpoint) {
  const std::uint32_t any_v4 = INADDR_ANY;
  const bool only_v4 = endpoint.address.is_any() && !bound_socket({});
  auto socket =
      bound_socket(only_v4 ? Endpoint{Address::from_bytes(&any_v4, 4), endpoint.port} : endpoint);
  if (socket && ::listen(socket->get(), SOMAXCONN) != 0) return system_error("");
  return socket;
}

}  // namespace ebbtide::sys
