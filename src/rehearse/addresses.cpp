#include "ebbtide/rehearse/addresses.hpp"

#include <ifaddrs.h>
#include <netinet/in.h>

#include <limits>
#include <memory>

#include <fmt/format.h>

#include "ebbtide/http/url.hpp"
#include "ebbtide/sys/socket_listing.hpp"

namespace ebbtide::rehearse {

std::optional<Address> address_of(const sockaddr* name) {
  if (name != nullptr && name->sa_family == AF_INET) {
    return Address::from_bytes(&reinterpret_cast<const sockaddr_in*>(name)->sin_addr, 4);
  }
  if (name != nullptr && name->sa_family == AF_INET6) {
    return Address::from_bytes(&reinterpret_cast<const sockaddr_in6*>(name)->sin6_addr, 16);
  }
  return std::nullopt;
}

bool is_this_machine(const Address& address) {
  // Linux connects the wildcard address to loopback.
  if (address.is_loopback() || address.is_any()) return true;
  // Trying to bind the address would not do: with ip_nonlocal_bind, any address can be bound.
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return false;
  const std::unique_ptr<ifaddrs, decltype(&::freeifaddrs)> owner{first, ::freeifaddrs};
  for (const ifaddrs* interface = first; interface != nullptr; interface = interface->ifa_next) {
    if (address_of(interface->ifa_addr) == address) return true;
  }
  return false;
}

Result<Endpoint> local_endpoint_of(const std::string& url, const HttpOptions& http) {
  const auto parsed = http::parse_url(url);
  if (!parsed) return parsed.failure();
  const auto address = http::known_address(*parsed, http);
  if (!address) {
    return Error{fmt::format(
        "rehearse loads only this machine, and looks up no names; write 127.0.0.1, or add "
        "--resolve {}:{}:127.0.0.1",
        parsed->host, parsed->port)};
  }
  if (!is_this_machine(*address)) {
    return Error{to_string(*address) +
                 " is not an address of this machine; load the port that COMMAND opens here"};
  }
  return Endpoint{*address, parsed->port};
}

Status check_port_is_free(const Endpoint& endpoint) {
  // `localhost` stands for both 127.0.0.1 and ::1, so all loopback addresses count as one.
  const auto is_loopback = [](const Address& a) { return a.is_loopback() || a.is_any(); };
  bool taken = false;
  sys::Budget all{std::numeric_limits<int>::max()};
  const auto listed = sys::SocketListing{{}, {}}.resume(all, [&](const sys::Socket& socket) {
    const auto& [address, port] = socket.local;
    taken |= port == endpoint.port && (address.is_any() || address == endpoint.address ||
                                       (is_loopback(address) && is_loopback(endpoint.address)));
  });
  if (!listed) return listed.failure().with_context("cannot tell whether the port is free");
  if (!taken) return Done{};
  return Error{fmt::format(
      "port {} is taken before COMMAND has started; stop what listens there, or use another port",
      endpoint.port)};
}

}  // namespace ebbtide::rehearse
