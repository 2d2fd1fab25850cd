#include "ebbtide/base/report/live_view.hpp"

#include <sys/ioctl.h>

#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/sys/files.hpp"

namespace ebbtide::report {
namespace {

constexpr Duration redraw_period = 100ms;
constexpr Duration sample_period = 500ms;
constexpr std::size_t most_samples = 64;

bool locale_is_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    if (!sys::variable(name).empty()) return contains(to_lower(sys::variable(name)), "utf");
  }
  return false;
}

}  // namespace

Screen measure_screen(int terminal) {
  Screen screen{.colour = sys::variable("NO_COLOR").empty(), .unicode = locale_is_utf8()};
  winsize size{};
  if (::ioctl(terminal, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && size.ws_row > 0) {
    screen.columns = size.ws_col;
    screen.rows = size.ws_row;
  }
  return screen;
}

LiveView::LiveView(sys::Loop& loop, Log& log, std::function<Frame()> frame)
    : loop_(loop), log_(log), frame_(std::move(frame)) {
  if (began_in_view_) timer_ = loop_.after(redraw_period, [this] { show(); });
}

bool LiveView::suits(const Log& log) {
  return log.options().format == LogFormat::text && log.options().level <= LogLevel::info &&
         sys::variable("TERM") != "dumb" && ::tcgetpgrp(STDERR_FILENO) == ::getpgrp();
}

void LiveView::show() {
  if (!began_in_view_) return;
  timer_ = loop_.after(redraw_period, [this] { show(); });
  // A job that has been put in the background may come back.
  const auto frame = suits(log_) ? frame_() : Frame{};
  if (frame.phase.empty()) return log_.set_footer({});
  if (loop_.now() >= next_sample_) {
    next_sample_ = loop_.now() + sample_period;
    if (history_.size() == most_samples) history_.erase(history_.begin());
    history_.emplace_back();
  }
  history_.back() = frame.count;
  log_.set_footer(render(frame, history_, measure_screen(STDERR_FILENO)));
}

void LiveView::hide() {
  timer_ = {};
  log_.set_footer({});
}

}  // namespace ebbtide::report
