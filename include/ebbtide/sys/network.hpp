#pragma once

#include <sys/types.h>

#include <string>

#include "ebbtide/sys/fd.hpp"
#include "ebbtide/sys/socket.hpp"

namespace ebbtide::sys {

/// The sockets of one network namespace: by netlink where that works, and else by /proc.
class Network {
 public:
  /// Ours.
  Network() = default;
  /// That of `pid`, which from a host may be a container's.
  explicit Network(pid_t pid);

  Status list_tcp(const SocketQuery& query, const SocketVisitor& visit) const;
  Status list_udp(const SocketVisitor& visit) const;
  std::optional<std::uint64_t> passive_opens() const;
  /// For read_closes; it owns nothing where there are no such events.
  Fd subscribe() const;

 private:
  std::string directory_ = "/proc/net/";
  bool ours_ = true;
};

std::optional<Endpoint> local_endpoint(int socket);
std::optional<Endpoint> remote_endpoint(int socket);

/// Whether `address` belongs to our network namespace.
bool is_local(const Address& address);

/// A listener that never blocks. The wildcard address means both IPv4 and IPv6.
Result<Fd> listen_on(const Endpoint& endpoint);

}  // namespace ebbtide::sys
