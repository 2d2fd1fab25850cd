#include "ebbtide/stop/databases/identity.hpp"

#include <sys/utsname.h>

#include <algorithm>

#include <fmt/format.h>

#include "ebbtide/base/core/escape.hpp"
#include "ebbtide/base/sys/listening_ports.hpp"
#include "ebbtide/base/sys/network.hpp"

namespace ebbtide::databases {
namespace {

using Kind = sys::Scope::Kind;

std::string our_host() {
  utsname names{};
  ::uname(&names);
  return names.nodename;
}

/// Where the kernel does not tell, it may.
bool may_listen_on(Port port, sys::Scope scope) {
  const auto ports = sys::listening_ports(scope);
  return !ports || std::ranges::count(*ports, port) > 0;
}

}  // namespace

Status check_is_backend(const Greeting& server, sys::Scope scope) {
  if (scope.kind == Kind::none) return Done{};
  // Seen from its host, a container has a name of its own.
  const bool is_in_container = scope.kind == Kind::tree && !sys::Network{scope.root}.is_ours();
  const bool is_here = is_in_container || server.host == our_host();
  if (is_here && (server.port == 0 || may_listen_on(server.port, scope))) return Done{};
  return Error{fmt::format(
      "--sql-client reaches the server on port {} of {}, which is not the one that is being "
      "stopped; give the client this server's socket or address",
      server.port, excerpt(server.host))};
}

}  // namespace ebbtide::databases
