#pragma once

#include <optional>
#include <vector>

#include "ebbtide/core/plan.hpp"
#include "ebbtide/core/reading.hpp"
#include "ebbtide/traffic/conversation.hpp"

namespace ebbtide::traffic {

/// What became of a client when its connection ended.
enum class Ending {
  finished,
  /// A stream ended just after a write. That is how one finishes, unless the signal killed it.
  after_a_write,
  maybe_cut,
  cut,
};

/// How a connection ended, from its final `counters`, if it had any. `was_waiting` says whether its
/// client was already waiting when the connection was last seen open.
Ending ending_of(const Conversation& conversation, const std::optional<sys::TcpCounters>& counters,
                 bool was_waiting, WaitFor wait_for);

/// Counts the connections that the stop has cut.
///
/// Connections also end unanswered in ordinary service, as when a client gives up. So only those
/// count that end after the backend was signalled, or when it exits.
class Losses {
 public:
  void note(Duration when, Ending ending);

  /// Endings count from `when`, which may lie up to a second in the past. The first call decides.
  void count_from(Duration when);

  Count cut() const { return cut_; }
  /// When the latest connection ended that may have had a request running.
  std::optional<Duration> last_doubtful() const { return last_doubtful_; }

 private:
  struct Entry {
    Duration when;
    Ending ending;
  };

  std::optional<Duration> from_;
  std::vector<Entry> recent_;
  Count cut_ = 0;
  std::optional<Duration> last_doubtful_;
};

}  // namespace ebbtide::traffic
