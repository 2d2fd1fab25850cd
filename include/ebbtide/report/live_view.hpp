#pragma once

#include <functional>

#include "ebbtide/report/frame.hpp"
#include "ebbtide/report/log.hpp"
#include "ebbtide/sys/loop.hpp"

namespace ebbtide::report {

/// A few lines below the log that are redrawn as time passes. It draws only for a person: when the
/// log is text, and goes to a terminal that has us in its foreground.
class LiveView {
 public:
  LiveView(sys::Loop& loop, Log& log, std::function<Frame()> frame);
  LiveView(const LiveView&) = delete;
  LiveView& operator=(const LiveView&) = delete;
  ~LiveView() { hide(); }

  static bool suits(const Log& log);

  void show();
  void hide();

 private:
  sys::Loop& loop_;
  Log& log_;
  std::function<Frame()> frame_;
  std::vector<std::optional<Count>> history_;
  Instant next_sample_;
  sys::Ticket timer_;
};

}  // namespace ebbtide::report
