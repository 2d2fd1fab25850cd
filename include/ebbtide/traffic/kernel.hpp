#pragma once

#include <optional>
#include <vector>

#include "ebbtide/traffic/backend_ports.hpp"
#include "ebbtide/traffic/own_connections.hpp"

namespace ebbtide::traffic {

/// Whether a client may still be waiting for something on this connection.
bool is_in_use(const sys::Socket& socket);

/// How long nothing has moved. It is 0 while data is queued or the client has spoken last, and
/// absent where the kernel does not tell.
std::optional<Duration> idle_time(const sys::Socket& socket);

struct Census {
  Count count = 0;
  /// The busiest first. Of very many, only the first few hundred to be listed are here.
  std::vector<Peer> peers;
  /// Whether --ignore-idle had to do without idle times.
  bool idle_unknown = false;
};

inline constexpr std::string_view idle_needs_netlink =
    "--ignore-idle needs netlink, which is not available; all connections count";

enum class Detail { count, peers };

/// The backend's inbound TCP connections, as the kernel has them.
class Kernel {
 public:
  Kernel(const Plan& plan, Scope scope, OwnConnections& own)
      : options_(plan.kernel), ports_(plan, scope), own_(own) {}

  BackendPorts& ports() { return ports_; }
  const OwnConnections& own() const { return own_; }

  Result<Census> take_census(Detail detail);

  /// Whether this is a connection to the backend that is neither ours nor ignored.
  bool is_client(const sys::Socket& socket);

  /// Is shown each client's connection in each census, also one that is idle or closing.
  sys::SocketVisitor observer;
  Instant last_census() const { return last_census_; }

 private:
  const KernelOptions& options_;
  BackendPorts ports_;
  OwnConnections& own_;
  Instant last_census_;
};

}  // namespace ebbtide::traffic
