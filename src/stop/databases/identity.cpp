#include "ebbtide/stop/databases/identity.hpp"

#include <sys/utsname.h>

#include <limits>

#include <fmt/format.h>

#include "ebbtide/base/core/escape.hpp"
#include "ebbtide/base/sys/socket_listing.hpp"
#include "ebbtide/base/sys/socket_owners.hpp"

namespace ebbtide::databases {
namespace {

using Kind = sys::Scope::Kind;

std::string our_host() {
  utsname names{};
  ::uname(&names);
  return names.nodename;
}

/// Where the kernel does not tell, it may.
bool may_listen_on(Port port, const sys::Network& network, sys::Scope scope) {
  sys::Budget unlimited{std::numeric_limits<int>::max()};
  sys::OwnerSearch::Inodes listeners;
  const auto listed = sys::SocketListing{network, {}}.resume(unlimited, [&](const auto& socket) {
    if (socket.local.port == port) listeners.insert(socket.inode);
  });
  if (!listed || listeners.empty()) return !listed;
  // A hook with no target may be in another container of the server's pod.
  if (scope.kind == Kind::visible) return true;
  sys::OwnerSearch search{scope, std::move(listeners)};
  search.resume(unlimited);
  return !search.held().empty() || search.was_denied();
}

}  // namespace

Status check_is_backend(const Greeting& server, sys::Scope scope) {
  if (scope.kind == Kind::none) return Done{};
  const auto network = scope.kind == Kind::tree ? sys::Network{scope.root} : sys::Network{};
  // Seen from its host, a container has a name of its own.
  const bool is_here = !network.is_ours() || server.host == our_host();
  if (is_here && (server.port == 0 || may_listen_on(server.port, network, scope))) return Done{};
  return Error{fmt::format(
      "--sql-client reaches the server on port {} of {}, which is not the one that is being "
      "stopped; give the client this server's socket or address",
      server.port, excerpt(server.host))};
}

}  // namespace ebbtide::databases
