#pragma once

#include <optional>

#include "ebbtide/drain/context.hpp"
#include "ebbtide/sys/program.hpp"

namespace ebbtide::drain {

/// Tells the world that the backend is about to stop: by --mark-file, --notify-url and
/// --notify-exec, all at once. A failure is logged, and changes nothing else.
class Announcer {
 public:
  explicit Announcer(Context& context) : context_(context), client_(context.new_client()) {}

  /// Calls back once, from the loop, within --probe-timeout.
  void announce(sys::Loop::Callback done);

  /// Removes the mark file if we made it. Returns what has been done that stays done.
  std::string withdraw();

 private:
  void finish_one(std::string_view option, const std::string& problem);

  Context& context_;
  http::Client client_;
  std::optional<sys::Program> program_;
  sys::Ticket turn_;
  sys::Loop::Callback done_;
  int unfinished_ = 0;
  bool made_mark_ = false;
};

}  // namespace ebbtide::drain
