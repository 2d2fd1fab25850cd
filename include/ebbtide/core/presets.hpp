#pragma once

#include <array>
#include <string_view>

namespace ebbtide {

/// Option values that are safe on every version of a server. docs/backends.md has the reasons.
struct Preset {
  std::string_view name;
  std::string_view options;  ///< `option=value`, separated by spaces.
};

inline constexpr auto presets = std::to_array<Preset>({
    {"envoy",
     "order=count-first signal=TERM notify-url=http://127.0.0.1:9901/healthcheck/fail "
     "ignore-port=9901"},
    {"haproxy", "order=signal-first signal=USR1"},
    {"http", "order=count-first wait-for=http-requests"},
    {"httpd", "order=signal-first signal=WINCH"},
    {"nginx", "order=signal-first signal=QUIT"},
    {"pgbouncer", "order=count-first signal=INT"},
    {"php-fpm", "order=count-first signal=QUIT"},
    {"postgres", "order=count-first signal=INT"},
    {"tidb", "order=count-first signal=QUIT url=http://127.0.0.1:10080/status port=4000"},
});

}  // namespace ebbtide
