#include "ebbtide/base/sys/listening_ports.hpp"

#include <limits>
#include <map>

#include "ebbtide/base/sys/socket_listing.hpp"
#include "ebbtide/base/sys/socket_owners.hpp"

namespace ebbtide::sys {

std::optional<std::vector<Port>> listening_ports(Scope scope) {
  Budget unlimited{std::numeric_limits<int>::max()};
  const auto network = scope.kind == Scope::Kind::tree ? Network{scope.root} : Network{};
  std::map<std::uint64_t, Port> listeners;
  OwnerSearch::Inodes inodes;
  const auto listed = SocketListing{network, {}}.resume(unlimited, [&](const Socket& listener) {
    listeners.emplace(listener.inode, listener.local.port);
    inodes.insert(listener.inode);
  });
  if (!listed) return std::nullopt;

  if (scope.kind != Scope::Kind::visible) {
    OwnerSearch search{scope, std::move(inodes)};
    search.resume(unlimited);
    if (search.was_denied()) return std::nullopt;
    for (const auto inode : search.not_found()) listeners.erase(inode);
  }
  std::vector<Port> ports;
  for (const auto& [inode, port] : listeners) ports.push_back(port);
  return ports;
}

}  // namespace ebbtide::sys
