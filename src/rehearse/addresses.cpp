#include "ebbtide/rehearse/addresses.hpp"

#include <limits>

#include <fmt/format.h>

#include "ebbtide/http/url.hpp"
#include "ebbtide/sys/socket_listing.hpp"

namespace ebbtide::rehearse {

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
  if (!sys::is_local(*address)) {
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
