#pragma once

#include <cstdint>
#include <vector>

#include "ebbtide/core/plan.hpp"
#include "ebbtide/sys/network.hpp"

namespace ebbtide::traffic {

/// Which processes are the backend.
struct Scope {
  enum class Kind {
    none,
    tree,     ///< `root` and its descendants.
    child,    ///< Our own descendants, of which `root` is one.
    visible,  ///< All that /proc shows.
  };

  Kind kind = Kind::none;
  pid_t root = 0;
};

/// Where the backend takes connections: on the given ports, or else wherever its processes listen.
/// It remembers each port, since a signalled server closes its listeners and keeps its clients.
class BackendPorts {
 public:
  BackendPorts(const Plan& plan, Scope scope);

  const sys::Network& network() const { return network_; }

  /// Looks at the listeners again.
  Status refresh();

  /// Whether a connection to `local` is one to the backend, on a port that is not ignored.
  bool covers(const Endpoint& local) const;
  /// In ascending order.
  std::vector<Port> ports() const;

  bool listens_now() const { return listens_now_; }
  bool ever_listened() const { return ever_listened_; }
  /// Whether /proc denied us a process, so that every listener had to be taken for the backend's.
  bool guessed() const { return guessed_; }

  /// Whether the backend is known to have no TCP or UDP port at all. Call `refresh` first.
  bool has_no_port();

 private:
  using Inodes = std::vector<std::uint64_t>;

  Inodes held_by_backend(Inodes candidates);
  void remember(const Endpoint& listener);

  const Plan& plan_;
  Scope scope_;
  sys::Network network_;
  std::vector<Endpoint> listeners_;
  Inodes examined_;
  Inodes backends_;
  bool listens_now_ = false;
  bool ever_listened_ = false;
  bool guessed_ = false;
};

}  // namespace ebbtide::traffic
