#pragma once

#include "ebbtide/rehearse/options.hpp"

/// The record of one stop under load, and its totals. Every time counts from the moment at which
/// the stop began, so it is negative during the warm-up.
namespace ebbtide::rehearse {

std::string_view to_string(Method method);

/// Why a request failed.
enum class Cause {
  refused,       ///< No connection could be made.
  reset,         ///< The connection ended before a reply began.
  cut_short,     ///< The reply began, but did not end.
  server_error,  ///< The reply had a 5xx status, or the program of --load-exec failed.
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
  long status = 0;      ///< The HTTP status, if a reply began.
  std::string problem;  ///< Why it failed, for the user.
};

/// How the main process ended.
struct Ending {
  Duration time{};
  int status = 0;             ///< As a shell reports it: 143 for TERM.
  Signal signal = no_signal;  ///< The signal that killed it, if one did.
  bool overdue = false;       ///< It was still there at the end of the grace period, and got KILL.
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
  std::string rejection;  ///< Names a URL that only ever answered with 4xx, if there was one.

  /// The number of failed requests: of all of them, or of one kind of client and one cause.
  std::ptrdiff_t failures(std::optional<ClientKind> client = {},
                          std::optional<Cause> cause = {}) const;
};

/// Whether a server that ends with `status` has crashed. After its signal only a fault such as ABRT
/// counts, since healthy servers then exit with all sorts: Java with 143, and Go as PID 1 with 2.
bool is_crash(int status, bool was_signalled);

/// Whether the run served real requests, lost none, and ended with neither a crash nor KILL.
bool is_clean(const Run& run);

}  // namespace ebbtide::rehearse
