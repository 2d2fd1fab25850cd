#include "ebbtide/stop/databases/roster.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace ebbtide::databases {

bool Roster::is_due(const Entry& entry, Instant now) const {
  if (entry.is_ended || entry.session.in_transaction) return false;
  if (entry.is_newcomer && now - entry.first_seen < newcomer_grace) return false;
  return entry.session.has_rested() ||
         (ends_restless(now) && now - entry.first_seen >= patience_for_rest);
}

ClientSessions Roster::take(Instant now, const ClientSessions& sessions) {
  const auto previous = std::exchange(entries_, {});
  ClientSessions due;
  for (const auto& session : sessions) {
    const auto known = previous.find(session.id);
    auto entry = known != previous.end() ? known->second : Entry{session, now, has_looked_, now};
    if (entry.session.in_transaction || entry.session.progress != session.progress) {
      entry.unchanged_since = now;
    }
    entry.session = session;
    entry.session.idle_for = std::max(session.idle_for, now - entry.unchanged_since);
    if (is_due(entry, now)) due.push_back(entry.session);
    entries_.emplace(session.id, entry);
  }
  for (const auto& [id, entry] : previous) {
    // A backup always ends so, and the signal that would cancel it is held back.
    const bool was_at_work = entry.session.in_transaction && !entry.session.is_backup;
    has_gone_at_work_ |= was_at_work && !entry.is_ended && !entries_.contains(id);
  }
  has_looked_ = true;
  return due;
}

void Roster::note_ended(std::span<const SessionId> ids) {
  for (const auto id : ids) {
    const auto entry = entries_.find(id);
    if (entry == entries_.end() || std::exchange(entry->second.is_ended, true)) continue;
    ++ended_;
    has_gone_at_work_ |= !entry->second.session.has_rested();
  }
}

Count Roster::awaited() const {
  return static_cast<Count>(
      std::ranges::count_if(entries_ | std::views::values, [](const Entry& entry) {
        return !entry.is_ended && (entry.session.in_transaction || !entry.is_newcomer);
      }));
}

bool Roster::may_lose_work() const {
  return has_gone_at_work_ ||
         std::ranges::any_of(entries_ | std::views::values, [](const Entry& entry) {
           return entry.is_newcomer && !entry.is_ended;
         });
}

Count Roster::in_transaction() const {
  return static_cast<Count>(std::ranges::count_if(
      entries_ | std::views::values,
      [](const Entry& entry) { return !entry.is_ended && entry.session.in_transaction; }));
}

}  // namespace ebbtide::databases
