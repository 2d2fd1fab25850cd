#include "ebbtide/traffic/backend_ports.hpp"

#include <algorithm>

#include "ebbtide/sys/proc.hpp"

namespace ebbtide::traffic {
namespace {

template <typename T>
bool has(const std::vector<T>& values, const T& value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

/// Nothing if /proc hides the backend.
std::optional<sys::ProcessTable> processes_of(Scope scope) {
  auto table = sys::list_processes();
  if (scope.kind == Scope::Kind::visible) {
    if (table.empty() || table.front().pid != 1) return std::nullopt;
    return table;
  }
  const auto root = std::find_if(table.begin(), table.end(),
                                 [&](const auto& process) { return process.pid == scope.root; });
  if (table.empty() || (root == table.end() && (::kill(scope.root, 0) == 0 || errno != ESRCH))) {
    return std::nullopt;
  }
  if (scope.kind == Scope::Kind::child) return sys::descendants_of(table, ::getpid());
  auto tree = sys::descendants_of(table, scope.root);
  if (root != table.end()) tree.insert(tree.begin(), *root);
  return tree;
}

}  // namespace

BackendPorts::BackendPorts(const Plan& plan, Scope scope) : plan_(plan), scope_(scope) {
  if (scope.kind == Scope::Kind::tree) network_ = sys::Network{scope.root};
  for (const Port port : plan.kernel.ports) remember({.port = port});
}

Status BackendPorts::refresh() {
  std::vector<sys::Socket> listeners;
  auto listed = network_.list_tcp({.listeners = true}, [&](const sys::Socket& socket) {
    const bool ours = plan_.ready_port && plan_.ready_port->port == socket.local.port;
    if (!ours) listeners.push_back(socket);
  });
  if (!listed) return listed;

  const auto& given = plan_.kernel.ports;
  Inodes unexamined;
  for (const auto& socket : listeners) {
    if (given.empty() && !has(examined_, socket.inode)) unexamined.push_back(socket.inode);
  }
  for (const auto inode : held_by_backend(unexamined)) backends_.push_back(inode);
  examined_.insert(examined_.end(), unexamined.begin(), unexamined.end());

  listens_now_ = false;
  for (const auto& socket : listeners) {
    if (!has(given, socket.local.port) && !has(backends_, socket.inode)) continue;
    listens_now_ = ever_listened_ = true;
    if (given.empty()) remember(socket.local);
  }
  return Done{};
}

bool BackendPorts::covers(const Endpoint& local) const {
  return std::any_of(listeners_.begin(), listeners_.end(), [&](const Endpoint& listener) {
    return listener.port == local.port &&
           (listener.address == local.address || listener.address.is_any());
  });
}

std::vector<Port> BackendPorts::ports() const {
  std::vector<Port> ports;
  for (const auto& listener : listeners_) {
    const auto place = std::lower_bound(ports.begin(), ports.end(), listener.port);
    if (place == ports.end() || *place != listener.port) ports.insert(place, listener.port);
  }
  return ports;
}

bool BackendPorts::has_no_port() {
  if (ever_listened_ || !plan_.kernel.ports.empty()) return false;
  Inodes unconnected;
  const auto listed = network_.list_udp([&](const sys::Socket& socket) {
    if (socket.remote.port == 0) unconnected.push_back(socket.inode);
  });
  return listed && held_by_backend(unconnected).empty();
}

BackendPorts::Inodes BackendPorts::held_by_backend(Inodes candidates) {
  Inodes held;
  if (candidates.empty()) return held;
  const auto processes = processes_of(scope_);
  bool denied = !processes;
  const auto claim = [&](std::uint64_t inode) {
    if (std::erase(candidates, inode) > 0) held.push_back(inode);
    return !candidates.empty();
  };
  for (std::size_t i = 0; !denied && !candidates.empty() && i < processes->size(); ++i) {
    denied = !sys::for_each_socket_inode((*processes)[i].pid, claim);
  }
  if (denied) held.insert(held.end(), candidates.begin(), candidates.end());
  guessed_ |= denied;
  return held;
}

void BackendPorts::remember(const Endpoint& listener) {
  if (has(plan_.kernel.ignore_ports, listener.port) || has(listeners_, listener)) return;
  listeners_.push_back(listener);
}

}  // namespace ebbtide::traffic
