#pragma once

#include <functional>

#include "ebbtide/base/report/frame.hpp"
#include "ebbtide/base/report/log.hpp"
#include "ebbtide/base/sys/loop.hpp"

namespace ebbtide::report {

/// The size of the terminal on this descriptor, and what the environment says that it can show.
Screen measure_screen(int terminal);

/// A progress display below the log, redrawn ten times a second from the `frame` callback. While
/// that gives a frame with no phase, the view leaves the terminal alone.
class LiveView {
 public:
  LiveView(sys::Loop& loop, Log& log, std::function<Frame()> frame);
  LiveView(LiveView&&) = delete;
  ~LiveView() { hide(); }

  /// Whether a person is watching: the log is text, and goes to a terminal on which this process
  /// is in the foreground. Otherwise the view draws nothing.
  static bool suits(const Log& log);

  /// The view shows itself from the start. `hide` erases it until the next `show`.
  void show();
  void hide();

 private:
  sys::Loop& loop_;
  Log& log_;
  std::function<Frame()> frame_;
  bool began_in_view_ = suits(log_);
  std::vector<std::optional<Count>> history_;
  Instant next_sample_;
  sys::Ticket timer_;
};

}  // namespace ebbtide::report
