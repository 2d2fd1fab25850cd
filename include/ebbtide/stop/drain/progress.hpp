#pragma once

#include <optional>
#include <string>

#include "ebbtide/base/report/live_view.hpp"
#include "ebbtide/stop/drain/context.hpp"
#include "ebbtide/stop/engine/engine.hpp"
#include "ebbtide/stop/traffic/monitor.hpp"

namespace ebbtide::drain {

/// Shows how the count is going, in the log and in the live view. Without the view, a line every
/// half minute says what the drain still waits for.
class ProgressDisplay {
 public:
  /// `monitor` is null where the kernel is not watched. With `may_draw`, a terminal gets the live
  /// view. Times count from `start`.
  ProgressDisplay(const Context& context, const Engine& engine, const traffic::Monitor* monitor,
                  Instant start, Signal stop_signal, bool may_draw);
  ProgressDisplay(ProgressDisplay&&) = delete;

  /// The monitor has a new report, and its count is the one that the drain waits for.
  void kernel_counted();
  /// For `present_value`, see sources::Source.
  void source_answered(const Reading& reading, bool kernel_stands_in,
                       const std::string& present_value = {});
  /// The drain is over, and the view goes.
  void end();

  const Reading& latest() const { return latest_; }
  std::optional<Count> first() const { return first_; }
  /// What a page, a program or a port last gave, such as `calls at URL is 3`. It is empty if that
  /// is unknown, or if connections or sessions are counted.
  std::string source_in_words() const;

 private:
  /// Lets a changed text through at most once a second.
  struct Throttle {
    bool passes(const std::string& text, Instant now);
    std::string last;
    Instant quiet_until;
  };

  void take(const Reading& reading, std::string in_words);
  void log_problem(const std::string& problem, bool kernel_stands_in);
  bool lends_terminal() const;
  void schedule_reminder(Instant when);
  std::string describe_count() const;
  std::string describe_wait() const;
  std::optional<Duration> limit() const;
  report::Frame frame() const;

  Context context_;
  const Engine& engine_;
  const traffic::Monitor* monitor_;
  Instant start_;
  Signal stop_signal_;
  std::optional<report::LiveView> view_;
  Reading latest_ = Error{"no answer has come yet"};
  std::string latest_in_words_;
  std::optional<Count> first_;
  Throttle count_lines_;
  Throttle problem_lines_;
  sys::Ticket reminder_;
};

}  // namespace ebbtide::drain
