#pragma once

#include <functional>
#include <optional>
#include <string>

#include "ebbtide/stop/drain/call_sequence.hpp"

namespace ebbtide::drain {

/// Announces that the backend is about to stop: it creates the mark file, and then makes the calls
/// of --notify-url and --notify-exec. A failure is logged, and the drain goes on.
class Announcer {
 public:
  explicit Announcer(const Context& context) : context_(context) {}

  /// Calls `done` once, from the loop, after the last call. The calls have until `limit`.
  void announce(Instant limit, std::function<void()> done);
  /// Ends the calls that are still under way.
  void abandon();
  bool has_failed() const { return failed_ || (calls_ && calls_->has_failed()); }
  /// For an abandoned drain: removes the mark file if this drain created it. Returns a note for the
  /// log that says so, and lists the announcements that cannot be taken back.
  std::string withdraw();
  /// Logs that the announcement of `option` has failed, and counts that.
  void note_failure(std::string_view option, const Error& error);

 private:
  Context context_;
  std::optional<CallSequence> calls_;
  bool made_mark_ = false;
  bool failed_ = false;
};

}  // namespace ebbtide::drain
