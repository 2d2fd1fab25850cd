#pragma once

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
  std::string_view url;  ///< It points into the RehearsalOptions, and is empty for a program.

  /// Whether it was redirected, throttled or refused with 4xx, so that the server did no real work.
  bool is_rejected() const { return status >= 300 && status < 500; }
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

  /// Takes ebbtide's signal and summary from a line that the container wrote during the stop.
  void record_log_line(std::string_view line, Duration time);
  /// Decides whether `exit` is a crash, and keeps it unless the run has an ending already.
  void record_exit(Ending exit, const RehearsalOptions& options);

  std::ptrdiff_t failures(std::optional<ClientKind> client = {},
                          std::optional<Cause> cause = {}) const;
};

/// Whether every request was served, and the server ended with neither a crash nor KILL.
bool is_clean(const Run& run);

}  // namespace ebbtide::rehearse
