#include "ebbtide/traffic/losses.hpp"

#include <utility>

namespace ebbtide::traffic {

Ending ending_of(const Conversation& conversation, const std::optional<sys::TcpCounters>& counters,
                 bool was_waiting, WaitFor wait_for) {
  // A client that says goodbye, as in TLS or SQL, also speaks last, but the close follows at once.
  constexpr Duration longest_goodbye = 100ms;
  if (!counters) return Ending::maybe_cut;
  const auto state = conversation.state();
  if (state == FlowState::answered) return Ending::finished;
  if (state == FlowState::streaming && counters->since_sent < longest_goodbye) {
    return Ending::after_a_write;
  }
  // Where the protocol is unknown, this may be an idle gRPC channel, which the count let go once it
  // had been quiet for this long.
  const bool may_be_idle = wait_for == WaitFor::requests && conversation.may_be_reply() &&
                           counters->since_received >= lull_search;
  if (state != FlowState::waiting || may_be_idle || conversation.client_closed_first()) {
    return Ending::maybe_cut;
  }
  const bool is_request = was_waiting || !conversation.server_has_spoken() ||
                          counters->since_received > longest_goodbye;
  return is_request ? Ending::cut : Ending::maybe_cut;
}

void Losses::note(Duration when, Ending ending) {
  if (ending == Ending::finished) return;
  if (from_) {
    if (when < *from_ || (ending == Ending::after_a_write && when > *from_ + 500ms)) return;
    if (ending == Ending::cut) ++cut_;
    if (ending != Ending::cut) last_doubtful_ = when;
    return;
  }
  if (!recent_.empty() && when - recent_.front().when > 2s) {
    std::erase_if(recent_, [&](const Entry& entry) { return when - entry.when > 1s; });
  }
  recent_.push_back({when, ending});
}

void Losses::count_from(Duration when) {
  if (from_) return;
  from_ = when;
  for (const auto& entry : std::exchange(recent_, {})) note(entry.when, entry.ending);
}

}  // namespace ebbtide::traffic
