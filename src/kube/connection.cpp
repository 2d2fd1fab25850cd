#include "ebbtide/kube/connection.hpp"

#include <unistd.h>

#include <fmt/core.h>

#include "ebbtide/core/text.hpp"
#include "ebbtide/kube/credential_plugin.hpp"
#include "ebbtide/sys/files.hpp"
#include "ebbtide/sys/spawn.hpp"

namespace ebbtide::kube {
namespace {

constexpr int unauthorized = 401;
constexpr std::size_t largest_credential = std::size_t{1} << 20;

Result<Credential> run_plugin(BlockingRunner& runner, const CredentialPlugin& plugin) {
  using Terminal = CredentialPlugin::Terminal;
  const bool interactive = plugin.terminal != Terminal::never && ::isatty(STDIN_FILENO) != 0;
  if (plugin.terminal == Terminal::always && !interactive) {
    return Error{"its interactiveMode is Always, but standard input is not a terminal"};
  }
  if (!plugin.install_hint.empty() && sys::check_executable(plugin.command.front()) == ENOENT) {
    return Error{fmt::format("it is not installed; {}", trim(plugin.install_hint))};
  }
  // An interactive plugin may be waiting for a person to log in.
  sys::ProgramOptions options{.timeout = runner.limit().allow(sys::now(), interactive ? 24h : 1min),
                              .capture = largest_credential,
                              .environment = plugin.environment,
                              .interactive = interactive};
  options.environment.push_back("KUBERNETES_EXEC_INFO=" + plugin_request(plugin, interactive));
  const auto output = runner.run(plugin.command, options);
  if (!output) return output.failure();
  return read_credential(plugin, *output);
}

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

Timestamp wall_clock() {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
}

Status Connection::open() {
  auto options = access_.http;
  if (access_.plugin) {
    const auto credential = run_plugin(runner_, *access_.plugin);
    if (!credential) {
      return Error{credential.error(), ever_opened_ ? ErrorKind::other : ErrorKind::permanent}
          .with_context("the credential plugin " + access_.plugin->command.front());
    }
    options = with_credential(std::move(options), *credential);
    expires_ = credential->expires;
  }
  options_ = std::move(options);
  client_.emplace(runner_.loop(), options_);
  ever_opened_ = true;
  return Done{};
}

Result<http::Response> Connection::send_once(http::Request request) {
  if (expires_ && wall_clock() >= *expires_) client_.reset();
  if (!client_) {
    if (const auto opened = open(); !opened) return opened.failure();
  }
  request.timeout = runner_.limit().allow(sys::now(), request.timeout);
  auto response = runner_.fetch(client_.value(), std::move(request));
  if (response || response.failure().kind != ErrorKind::unreachable) return response;
  return Error{response.error() + proxy_hint(), ErrorKind::unreachable};
}

Result<http::Response> Connection::send(http::Request request) {
  request.url.insert(0, access_.server);
  request.headers.emplace_back(accept_json);
  auto response = send_once(request);
  if (!response || response->status != unauthorized) return response;
  client_.reset();
  return send_once(std::move(request));
}

}  // namespace ebbtide::kube
