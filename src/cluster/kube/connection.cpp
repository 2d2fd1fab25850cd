#include "ebbtide/cluster/kube/connection.hpp"

#include <fmt/core.h>

#include "ebbtide/base/sys/files.hpp"
#include "ebbtide/cluster/kube/credential_plugin.hpp"

namespace ebbtide::kube {
namespace {

constexpr int unauthorized = 401;

/// kubectl obeys these variables and ebbtide does not, which can explain why only kubectl gets
/// through. The value is not shown, since it may hold a password.
std::string proxy_hint() {
  for (const char* const name : {"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"}) {
    if (sys::variable(name).empty()) continue;
    return fmt::format(
        "; ebbtide ignores {}, so if the API server is behind that proxy, run `kubectl proxy` and "
        "give --server http://127.0.0.1:8001",
        name);
  }
  return "";
}

}  // namespace

Result<http::Response> Connection::send_once(http::Request request) {
  if (runner_.wall_time() >= expires_) channel_.reset();
  if (!channel_) {
    auto options = access_.http;
    if (const auto& plugin = access_.plugin) {
      const auto expires = run_plugin(runner_, *plugin, options);
      if (!expires) {
        return Error{"the credential plugin " + plugin->program + ": " + expires.error(),
                     options_ ? ErrorKind::other : ErrorKind::permanent};
      }
      expires_ = *expires;
    }
    channel_ = transport_(options_.emplace(std::move(options)));
  }
  request.timeout = runner_.limit().allow(runner_.now(), request.timeout);
  auto response = runner_.fetch(*channel_, std::move(request));
  if (response) return response;
  const ErrorKind kind = response.failure().kind;
  if (kind != ErrorKind::unreachable && kind != ErrorKind::timed_out) return response;
  return Error{response.error() + proxy_hint(), kind};
}

Result<http::Response> Connection::send(http::Request request) {
  request.url.insert(0, access_.server);
  request.headers.emplace_back(accept_json);
  auto response = send_once(request);
  if (!response || response->status != unauthorized) return response;
  channel_.reset();
  return send_once(std::move(request));
}

}  // namespace ebbtide::kube
