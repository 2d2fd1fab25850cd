#pragma once

#include <map>
#include <set>

#include "ebbtide/rehearse/options.hpp"

/// The record of one stop under load, and its totals. Every time counts from the moment at which
/// the stop began, so it is negative during the warm-up.
namespace ebbtide::rehearse {

enum class Cause {
  refused,       ///< No connection could be made.
  reset,         ///< The connection ended before a reply began.
  cut_short,     ///< The reply began, but did not end.
  server_error,  ///< The reply had a 5xx status, or the program of --load-exec failed.
};
inline constexpr std::array all_causes{Cause::refused, Cause::reset, Cause::cut_short,
                                       Cause::server_error};

constexpr std::string_view to_string(Cause cause) {
  return std::array{"refused", "reset", "cut_short", "5xx"}.at(static_cast<std::size_t>(cause));
}

struct Request {
  ClientKind client{};
  Duration start{};
  Duration end{};
  std::optional<Cause> failure;
  long status = 0;  ///< The HTTP status, if a reply began.
  std::string problem;
};

struct Ending {
  Duration time{};
  int status = 0;  ///< As a shell reports it: 143 for TERM.
  Signal killed_by = no_signal;
  bool overdue = false;         ///< It got KILL at the end of the grace period.
  bool ignored_signal = false;  ///< It got that KILL as a PID 1 with no handler for its signal.
  bool crashed = false;
};

struct Run {
  Method method{};
  std::vector<Request> requests;
  std::optional<Duration> signalled;   ///< When the server itself got its stop signal.
  std::optional<Ending> ending;        ///< Absent while the server runs.
  std::optional<std::string> summary;  ///< As ebbtide logged it.
  std::optional<std::string> verdict;
  std::map<std::string, std::set<long>> statuses;  ///< What each URL has answered with.

  /// Names a URL that only ever answered with 4xx. It is empty if there is none.
  std::string rejection() const;
  std::ptrdiff_t failures(std::optional<ClientKind> client = {},
                          std::optional<Cause> cause = {}) const;
};

/// Whether a server that ends with `status` has crashed. After its signal only a fault such as ABRT
/// counts, since healthy servers then exit with all sorts: Java with 143, and Go as PID 1 with 2.
bool is_crash(int status, bool was_signalled);

/// Whether the run served real requests, lost none, and ended with neither a crash nor KILL.
bool is_clean(const Run& run);

}  // namespace ebbtide::rehearse
