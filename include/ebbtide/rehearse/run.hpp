#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "ebbtide/rehearse/options.hpp"

/// The record of one stop under load, and its totals. Every time counts from the moment at which
/// the stop began, so it is negative during the warm-up.
namespace ebbtide::rehearse {

/// How the server is stopped.
enum class Method { bare, sleep, ebbtide };
std::string_view to_string(Method method);

/// Why a request failed.
enum class Cause {
  refused,       ///< No connection could be made.
  reset,         ///< The connection ended before a reply began.
  cut_short,     ///< The reply began, but did not end.
  server_error,  ///< The reply had a 5xx status.
};
inline constexpr std::array all_causes{Cause::refused, Cause::reset, Cause::cut_short,
                                       Cause::server_error};
/// The name in JSON, such as `cut_short`.
std::string_view to_string(Cause cause);

struct Request {
  ClientKind client{};
  Duration start{};
  Duration end{};
  std::optional<Cause> failure;
};

/// How the main process ended.
struct Ending {
  Duration time{};
  int status = 0;             ///< As a shell reports it: 143 for TERM.
  Signal signal = no_signal;  ///< The signal that killed it, if one did.
  bool overdue = false;       ///< It was still there at the end of the grace period, and got KILL.
};

/// What `ebbtide run` logged as its summary. All is empty if it logged none.
struct DrainSummary {
  std::string message;
  std::string verdict;
};

struct Run {
  Method method{};
  std::vector<Request> requests;
  std::optional<Duration> signalled;  ///< When the server itself got its stop signal.
  std::optional<Ending> ending;       ///< Absent while the server runs.
  DrainSummary summary;
};

struct Tally {
  std::size_t sent = 0;
  std::size_t failed = 0;
  std::array<std::array<std::size_t, all_causes.size()>, all_clients.size()> failures{};

  std::size_t of(ClientKind client, Cause cause) const;
  std::size_t of(ClientKind client) const;
};
Tally tally(const Run& run);

/// Whether the run lost no request and ended before KILL.
bool is_clean(const Run& run);

}  // namespace ebbtide::rehearse
