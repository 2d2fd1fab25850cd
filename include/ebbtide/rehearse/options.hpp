#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "ebbtide/stop/plan/plan.hpp"

namespace ebbtide::rehearse {

/// How the server is stopped.
enum class Method { bare, sleep, ebbtide };

constexpr std::string_view to_string(Method method) {
  return std::array{"bare", "sleep", "ebbtide"}.at(static_cast<std::size_t>(method));
}

/// How a client behaves once the balancer has let go of the server.
enum class ClientKind {
  fresh,    ///< Opens a connection for each request, and stops coming. Users call it `new`.
  pooled,   ///< Reuses its connection, and falls silent without closing it.
  pinned,   ///< Keeps asking on its connection until the server closes that.
  program,  ///< The program of --load-exec. One run of it is a request, and it stops coming.
};
/// The kinds of HTTP client.
inline constexpr std::array all_clients{ClientKind::fresh, ClientKind::pooled, ClientKind::pinned};

constexpr std::string_view to_string(ClientKind kind) {
  return kind == ClientKind::fresh ? "new" : kind == ClientKind::pooled ? "pooled" : "pinned";
}

inline constexpr unsigned highest_rate = 1000;
inline constexpr std::size_t most_urls = 16;
inline constexpr Duration longest_time = 1h;
/// The least time for which the server is under load before the stop.
inline constexpr Duration warm_up = 1s;

struct RehearsalOptions {
  CommandLine command;
  bool as_hook = false;  ///< Whether ebbtide is a preStop hook, and not the wrapper.
  bool as_pid_1 = true;
  /// `run` or `drain` with the options to pass on to it, and the plan that it will make of them.
  CommandLine passed_on;
  Plan plan;
  /// Those of --max-delay and --deadline that were given, which may contradict the advice.
  std::vector<std::string> given_limits;

  std::vector<std::string> urls;
  std::string method;  ///< If empty, POST where there is `data`, and otherwise GET.
  std::optional<std::string> data;
  CommandLine program;
  std::vector<ClientKind> clients{all_clients.begin(), all_clients.end()};
  unsigned rate = 60;  ///< Requests a second, from all clients together.

  Duration lag = 2s;  ///< From the stop until the balancer lets go.
  Duration grace_period = 30s;
  Duration plain_sleep{};  ///< That of the `sleep` run.
  Duration start_timeout = 1min;
  Signal stop_signal = SIGTERM;
  std::vector<Method> methods{Method::bare, Method::sleep, Method::ebbtide};
  bool json = false;

  /// Whether `ebbtide run` stands between the kubelet and the server in the run of this kind.
  bool wraps(Method kind) const { return kind == Method::ebbtide && !as_hook; }
};

}  // namespace ebbtide::rehearse
