#pragma once

#include <span>
#include <unordered_map>

#include "ebbtide/base/core/reading.hpp"
#include "ebbtide/stop/databases/database.hpp"

namespace ebbtide::databases {

/// A session is taken never to rest once it has been seen for this long.
inline constexpr Duration patience_for_rest = 750ms;
/// A session that was opened after the first look is left alone for this long. Its pool may have
/// no other server to go to, and would otherwise lose a connection after every transaction.
inline constexpr Duration newcomer_grace = 2s;

/// Follows the sessions from look to look, and decides which to end and which to wait for. It makes
/// no system call and has no clock.
class Roster {
 public:
  /// A session that never rests may be a saturated pool's, or a script's that would fail. So it is
  /// left to finish until `last_call`, and only then ended at any idle moment.
  explicit Roster(Instant last_call) : last_call_(last_call) {}

  /// Takes a look, and returns the sessions that should be ended now.
  ClientSessions take(Instant now, const ClientSessions& sessions);
  void note_ended(std::span<const SessionId> ids);

  /// The sessions that hold the stop. An idle newcomer does not, since a pool that has nowhere else
  /// to go replaces every session that is ended.
  Count awaited() const;
  Count in_transaction() const;
  Count ended() const { return ended_; }
  /// Whether the server's end would leave a doubt, besides the transactions that are open. That is
  /// so if a session was ended although its client never paused, if one went away in a transaction,
  /// which may have been aborted, or if a newcomer is left that may begin one at any moment.
  bool may_lose_work() const;
  bool ends_restless(Instant now) const { return now >= last_call_; }

 private:
  struct Entry {
    ClientSession session;
    Instant unchanged_since;
    bool is_newcomer = false;
    Instant first_seen;
    /// An ended session stays in the server's list for a moment.
    bool is_ended = false;
  };

  bool is_due(const Entry& entry, Instant now) const;

  Instant last_call_;
  std::unordered_map<SessionId, Entry> entries_;
  bool has_looked_ = false;
  Count ended_ = 0;
  bool has_gone_at_work_ = false;
};

}  // namespace ebbtide::databases
