#include "ebbtide/kube/connection.hpp"

#include <fmt/core.h>

#include "ebbtide/core/exit.hpp"
#include "ebbtide/core/text.hpp"
#include "ebbtide/kube/kubeconfig.hpp"
#include "ebbtide/sys/spawn.hpp"

namespace ebbtide::kube {
namespace {

constexpr int unauthorized = 401;
constexpr std::size_t largest_credential = std::size_t{1} << 20;

Result<Credential> ask(BlockingRunner& runner, const CredentialPlugin& plugin) {
  const bool interactive =
      plugin.terminal != CredentialPlugin::Terminal::never && ::isatty(STDIN_FILENO) != 0;
  if (plugin.terminal == CredentialPlugin::Terminal::always && !interactive) {
    return Error{"its interactiveMode is Always, but standard input is not a terminal"};
  }
  if (!plugin.install_hint.empty() && sys::check_executable(plugin.command.front()) == ENOENT) {
    return Error{fmt::format("it is not installed; {}", trim(plugin.install_hint))};
  }
  sys::ProgramOptions options{
      .capture = largest_credential, .environment = plugin.environment, .interactive = interactive};
  // A person who logs in may take any time.
  if (!interactive) options.timeout = 1min;
  options.environment.push_back("KUBERNETES_EXEC_INFO=" + plugin_request(plugin, interactive));
  const auto output = runner.run(plugin.command, options);
  if (!output) return Error{output.error()};
  return read_credential(plugin, *output);
}

}  // namespace

Timestamp wall_clock() {
  return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
}

Status Connection::open() {
  auto http = access_.http;
  if (access_.plugin) {
    const auto credential = ask(runner_, *access_.plugin);
    if (!credential) {
      auto why = fmt::format("the credential plugin {}: {}", access_.plugin->command.front(),
                             credential.error());
      if (!ever_opened_) throw Fatal(ExitCode::failed, why);
      return Error{std::move(why)};
    }
    http = with_credential(std::move(http), *credential);
    expires_ = credential->expires;
  }
  client_.emplace(runner_.loop(), std::move(http));
  ever_opened_ = true;
  return Done{};
}

Result<http::Response> Connection::send_once(const http::Request& request) {
  if (expires_ && wall_clock() >= *expires_) client_.reset();
  if (!client_) {
    if (const auto opened = open(); !opened) return Error{opened.error()};
  }
  return runner_.fetch(client_.value(), request);
}

Result<http::Response> Connection::send(http::Request request) {
  request.url.insert(0, access_.server);
  auto response = send_once(request);
  if (!response || response->status != unauthorized) return response;
  client_.reset();
  return send_once(request);
}

}  // namespace ebbtide::kube
