#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ebbtide/stop/drain/context.hpp"
#include "ebbtide/stop/drain/progress.hpp"
#include "ebbtide/stop/engine/engine.hpp"
#include "ebbtide/stop/report/summary.hpp"
#include "ebbtide/stop/traffic/monitor.hpp"

namespace ebbtide::drain {

inline constexpr std::string_view idle_needs_netlink =
    "--ignore-idle needs netlink, which is not available; all connections count";

/// Tells people how a drain is going: in the log, the live view and the termination message. It
/// only reads the engine and the monitor, and changes nothing about the drain.
class Reporter {
 public:
  /// `monitor` is null where the kernel is not watched. With `may_draw`, a terminal gets the live
  /// view. Times count from `start`.
  Reporter(const Context& context, const Engine& engine, const traffic::Monitor* monitor,
           Instant start, Signal stop_signal, bool may_draw);
  Reporter(const Reporter&) = delete;
  Reporter& operator=(const Reporter&) = delete;

  void plan();
  void joined();
  /// The monitor has a new report.
  void kernel_observed();
  void source_answered(const Reading& reading, bool kernel_stands_in, const std::string& value) {
    progress_.source_answered(reading, kernel_stands_in, value);
  }

  /// Takes each of the engine's actions, before it is carried out.
  void action(const Action& action);
  /// Writes the termination message as it is to stand if we die now, together with the backend.
  /// `signal` is a stop signal that is about to be sent.
  void write_last_look(Signal signal = no_signal);
  void signal_sent(const Action& action, pid_t pid);
  /// A server has had `signal` in place of the stop signal.
  void substituted(Signal signal) { sent_ = signal; }
  void notified(pid_t pid);
  /// Adds to the summary why the drain failed, or what an interrupted one has left behind.
  void explain(std::string reason) { reason_ = std::move(reason); }
  void finished();

  report::Summary summary() const;

 private:
  Duration elapsed() const { return context_.loop.now() - start_; }
  report::Summary summary_of(Judgement judgement) const;
  void log_signal(std::string_view event, Signal signal, pid_t pid);
  void log_sockets();
  void log_phase(Phase phase);
  void log_unsettled();
  void log_deadline();
  void log_overdue();
  void log_summary() const;
  /// Logs the summary, and makes it the termination message.
  void conclude() const;

  Context context_;
  const Engine& engine_;
  const traffic::Monitor* monitor_;
  Instant start_;
  Signal stop_signal_;
  ProgressDisplay progress_;

  std::vector<Peer> holding_peers_;
  std::optional<Duration> finished_at_;
  Signal sent_ = no_signal;
  Signal sent_at_deadline_ = no_signal;
  std::string reason_;
  std::optional<std::uint64_t> seen_revision_;  ///< Of the backend's sockets.
  std::string logged_sockets_;
  /// When the termination message is next written, before the signal.
  Duration next_early_look_{};
  /// Whether the message that was written just before the stop signal is still true.
  bool has_written_signal_ = false;
  bool warned_of_idle_ = false;
  bool told_of_netlink_ = false;
  bool is_settling_ = false;
};

}  // namespace ebbtide::drain
