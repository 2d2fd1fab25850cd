#include "ebbtide/stop/traffic/losses.hpp"

#include "ebbtide/stop/engine/tuning.hpp"

namespace ebbtide::traffic {

using tuning::coincidence;

Fate fate_of(const Conversation& conversation, Duration now, bool was_waiting, bool has_counters,
             const CountPolicy& policy) {
  if (conversation.client_closed_first()) {
    // In gRPC or a websocket, the server can cancel the work and tell the client to leave.
    const bool may_be_sent_away =
        conversation.is_other_protocol() && policy.clients == Clients::unknown;
    // A client may close its side straight after its request, and still wait for the answer.
    const bool is_unanswered =
        conversation.state() == FlowState::waiting && !conversation.server_has_spoken();
    return was_waiting || is_unanswered || may_be_sent_away ? Fate::maybe_cut : Fate::finished;
  }
  const auto activity = activity_of({}, conversation, now, policy);
  if (activity == Activity::idle) return Fate::finished;
  const bool waits = activity == Activity::busy && !conversation.is_flowing(now);
  if (!waits || !has_counters || conversation.may_expect_no_answer()) return Fate::maybe_cut;
  // A client that says goodbye, as in TLS or SQL, also speaks last, but the close follows at once.
  const bool is_request = was_waiting || !conversation.server_has_spoken() ||
                          now - conversation.last_read() > tuning::one_exchange;
  return is_request ? Fate::cut : Fate::maybe_cut;
}

void Losses::note(const Entry& ended) {
  if (ended.fate == Fate::finished) return;
  // The end of the backend may be noticed one slow listing later.
  const auto oldest = std::min(counted_from(), ended.when - 2 * tuning::loose_watch);
  if (!entries_.empty() && entries_.front().when < oldest - tuning::loose_watch) {
    std::erase_if(entries_, [&](const Entry& entry) { return entry.when < oldest; });
  }
  entries_.push_back(ended);
}

void Losses::note_signal(Duration when) {
  if (signalled_at_) return;
  signalled_at_ = when;
  listened_at_signal_ = !ports_closed_at_;
}

Duration Losses::counted_from() const {
  constexpr auto never = Duration::max();
  return std::min({signalled_at_.value_or(never), ports_closed_at_.value_or(never),
                   exited_at_ ? *exited_at_ - coincidence / 2 : never});
}

void Losses::report(const Callers& callers, TrafficReport& report) const {
  report.requests_cut = report.doubtful_ends = 0;
  const auto from = counted_from();
  for (const auto& [when, asked_at, connection, fate] : entries_) {
    if (when < from) continue;
    const bool came_late = signalled_at_ && asked_at > *signalled_at_ - tuning::writing;
    const bool may_be_probe = came_late && callers.rhythm_on(connection) != Rhythm::traffic;
    // A connection that the server closed before the signal, while it still listened, was not cut
    // by the stop.
    const bool was_dismissed = when < signalled_at_ && listened_at_signal_;
    if (fate == Fate::cut && !may_be_probe) {
      ++report.requests_cut;
    } else if (!was_dismissed) {
      ++report.doubtful_ends;
    }
  }
}

}  // namespace ebbtide::traffic
