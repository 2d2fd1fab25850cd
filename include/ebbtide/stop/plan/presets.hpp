#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "ebbtide/stop/plan/plan.hpp"

namespace ebbtide {

/// Option values that are safe on every version of a server. docs/backends.md has the reasons.
/// Each field is the option of the same name; one that is empty or 0 keeps the option's default.
struct Preset {
  std::string_view name;
  Order order = Order::count_first;
  Signal signal = no_signal;
  std::optional<WaitFor> wait_for;
  std::string_view notify_url;
  std::string_view url;
  Port port = 0;
  Port ignore_port = 0;
  /// Whether clients may wait for ever with no work being done, as in Redis's BLPOP. The default
  /// deadline is then just after settling, because waiting for such a request gains nothing.
  bool clients_block = false;
  Clients clients = Clients::unknown;
  /// Where the count comes from, unless `url` or the user names a page or a program.
  SourceKind source = SourceKind::kernel;
  /// Sent at the deadline to a backend that has had its stop signal and still runs, because that
  /// signal would let an idle client keep it alive for ever.
  Signal deadline_signal = no_signal;
  /// Whether the stop signal ends idle HTTP connections. Any that are left then have work on them,
  /// which the counters may not show, so `deadline_signal` waits for as long as it can.
  bool sheds_idle_clients = false;
  /// Whether these values only stand in until the running server has been recognised.
  bool recognises = false;

  bool operator==(const Preset&) const = default;
};

inline constexpr auto presets = std::to_array<Preset>({
    {.name = "auto", .wait_for = WaitFor::requests, .recognises = true},
    {.name = "caddy",
     .order = Order::signal_first,
     .signal = SIGTERM,
     .wait_for = WaitFor::requests},
    {.name = "celery", .signal = SIGTERM, .wait_for = WaitFor::nothing},
    {.name = "envoy",
     .signal = SIGTERM,
     .notify_url = "http://127.0.0.1:9901/healthcheck/fail",
     .ignore_port = 9901},
    {.name = "graceful", .order = Order::signal_first, .signal = SIGTERM},
    {.name = "gunicorn", .signal = SIGTERM, .wait_for = WaitFor::http_requests},
    {.name = "haproxy",
     .order = Order::signal_first,
     .signal = SIGUSR1,
     .wait_for = WaitFor::requests,
     .deadline_signal = SIGTERM},
    {.name = "http", .wait_for = WaitFor::http_requests},
    {.name = "httpd",
     .order = Order::signal_first,
     .signal = SIGWINCH,
     .wait_for = WaitFor::requests,
     .deadline_signal = SIGTERM,
     .sheds_idle_clients = true},
    {.name = "mysql",
     .signal = SIGTERM,
     .wait_for = WaitFor::requests,
     .clients = Clients::sessions},
    {.name = "nginx",
     .order = Order::signal_first,
     .signal = SIGQUIT,
     .wait_for = WaitFor::requests,
     .deadline_signal = SIGTERM,
     .sheds_idle_clients = true},
    {.name = "pgbouncer",
     .order = Order::signal_first,
     .signal = SIGINT,
     .wait_for = WaitFor::requests,
     .clients = Clients::sessions},
    {.name = "php-fpm", .signal = SIGQUIT},
    {.name = "postgres",
     .order = Order::signal_first,
     .signal = SIGTERM,
     .wait_for = WaitFor::requests,
     .clients = Clients::sessions,
     .source = SourceKind::postgres,
     .deadline_signal = SIGINT},
    {.name = "puma", .signal = SIGTERM, .wait_for = WaitFor::http_requests},
    {.name = "redis",
     .signal = SIGTERM,
     .wait_for = WaitFor::requests,
     .clients_block = true,
     .clients = Clients::with_heartbeats},
    {.name = "sidekiq", .signal = SIGTERM, .wait_for = WaitFor::nothing},
    {.name = "tidb",
     .signal = SIGQUIT,
     .url = "http://127.0.0.1:10080/status",
     .port = 4000,
     .clients = Clients::sessions},
    {.name = "tidb-first",
     .order = Order::signal_first,
     .signal = SIGQUIT,
     .wait_for = WaitFor::requests,
     .ignore_port = 10080,
     .clients = Clients::sessions},
    {.name = "tomcat", .signal = SIGTERM, .wait_for = WaitFor::requests},
    {.name = "traefik", .signal = SIGTERM, .wait_for = WaitFor::requests},
    {.name = "uvicorn",
     .order = Order::signal_first,
     .signal = SIGTERM,
     .wait_for = WaitFor::requests},
    {.name = "uwsgi", .signal = SIGINT, .wait_for = WaitFor::requests},
    {.name = "worker", .signal = SIGTERM, .wait_for = WaitFor::nothing},
});

/// The preset of this name. A name that is not in the table does not compile.
consteval const Preset& preset_named(std::string_view name) {
  std::size_t index = 0;
  while (presets.at(index).name != name) ++index;
  return presets.at(index);
}

}  // namespace ebbtide
