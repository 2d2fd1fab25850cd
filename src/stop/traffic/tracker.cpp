#include "ebbtide/stop/traffic/tracker.hpp"

#include <algorithm>
#include <utility>

#include "ebbtide/stop/engine/tuning.hpp"

namespace ebbtide::traffic {
namespace {

using sys::Protocol;
using sys::SocketState;

/// The key of no connection, for visits that only the totals show.
constexpr std::uint64_t no_key = ~std::uint64_t{0};

std::uint64_t key_of(const sys::Socket& socket) {
  return socket.id << 1 | (socket.protocol == Protocol::unix_domain ? 1 : 0);
}

bool is_tcp(std::uint64_t key) { return (key & 1) == 0; }

}  // namespace

bool Tracker::take(const Sample& sample) {
  const auto now = sample.time;
  if (!callers_) {
    report_.watched_since = sample.end ? sample.end->begun : now;
    callers_.emplace(report_.watched_since);
  }
  for (const auto& flow : sample.flows) take_flow(flow, now);
  for (const auto& flow : sample.closes) take_close(flow, now);
  if (sample.closes_lost) {
    note_visit({.when = now, .connection = no_key});
    margin_.note_close();
  }
  if (sample.end) finish_listing(*sample.end, now);
  return sample.end.has_value();
}

void Tracker::note_signal(Duration when) {
  is_ending_ = true;
  losses_.note_signal(when);
}

void Tracker::note_exit(Duration when) {
  is_ending_ = true;
  losses_.note_exit(when);
  if (callers_) measure(when);
}

bool Tracker::expects_closes() const {
  return std::ranges::any_of(records_,
                             [this](const auto& entry) { return has_vanished(entry.second); });
}

/// Whether the last listing lacked this client, and its close event has not come.
bool Tracker::has_vanished(const Record& record) const {
  return record.role == ConnectionRole::client && !record.ended &&
         record.last_listing + 1 < listing_;
}

void Tracker::take_flow(const Flow& flow, Duration now) {
  const sys::Socket& socket = flow.socket;
  // What lingers in FIN_WAIT2 after its close event is not a new connection.
  if (socket.state == SocketState::fin_wait2 && socket.inode == 0) return;
  Record& record = follow(flow, now, true);
  // A listing that is resumed after a change may show a socket twice.
  if (std::exchange(record.last_listing, listing_) == listing_) return;
  if (!is_in_use(socket)) return end(key_of(socket), record, socket.counters.has_value(), now);

  const Conversation& conversation = record.conversation;
  const bool awaits_greeting =
      conversation.state() == FlowState::silent && !conversation.looks_like_idle_http();
  const bool waits =
      conversation.state() == FlowState::waiting || socket.unread > 0 || awaits_greeting;
  if (socket.state == SocketState::established) record.was_waiting = waits;
  lacks_counters_ |= !socket.counters && socket.protocol == Protocol::tcp &&
                     socket.state != SocketState::syn_received &&
                     flow.role != ConnectionRole::neighbour;
  if (flow.role == ConnectionRole::client) {
    has_unheard_ |= !socket.counters && socket.state == SocketState::established;
    tally_.add_client(socket, conversation, now, record.opened_at);
  } else if (stops_with_pod_ && !socket.is_from_this_host()) {
    tally_.add_neighbour(socket, conversation, now, record.opened_at);
  }
}

void Tracker::take_close(const Flow& flow, Duration now) {
  const auto key = key_of(flow.socket);
  Record& record = follow(flow, now, false);
  // The event may come after a listing that has already shown the connection to be gone.
  const bool was_missed = record.last_listing > 0 && record.last_listing + 1 < listing_;
  end(key, record, flow.socket.counters.has_value(), was_missed ? report_.completed : now);
  records_.erase(key);
  if (flow.role != ConnectionRole::client) return;
  ++closes_;
  margin_.note_close();
}

Tracker::Record& Tracker::follow(const Flow& flow, Duration now, bool is_listed) {
  const sys::Socket& socket = flow.socket;
  const auto key = key_of(socket);
  const auto [place, is_new] = records_.try_emplace(key);
  Record& record = place->second;
  const auto since = record.conversation.since();
  const auto news = socket.counters ? record.conversation.update(now, *socket.counters,
                                                                 socket.state, policy_.chatter())
                                    : Conversation::News{};
  if (record.conversation.since() != since) record.was_waiting = false;
  if (is_new) {
    record.opened_at = socket.counters ? -24h : now;
    record.role = flow.role;
    has_had_client_ |= flow.role == ConnectionRole::client;
  }
  if (flow.role == ConnectionRole::neighbour) return record;
  follow_handshakes(record.conversation, socket, now);

  const auto when = socket.counters ? record.conversation.last_read() : now;
  has_new_ |= is_new && is_listed;
  if (is_new && !(baseline_is_open_ && (is_listed || when < 0s))) {
    record.opened_at = when;
    record.is_fresh = !news.asked_at;
    note_visit({.when = when,
                .peer = socket.remote.address,
                .connection = key,
                .port = socket.local.port});
    if (news.answered_at) callers_->note_answer(key, *news.answered_at);
  } else if (hears_) {
    note_news(key, record, socket, news);
  }
  return record;
}

/// A client that is content with the answer to its first message, as a probe is, shows that its
/// port speaks neither TLS nor HTTP/2 alone.
void Tracker::follow_handshakes(Conversation& conversation, const sys::Socket& socket,
                                Duration now) {
  const bool has_ended = socket.state == SocketState::closed && !is_ending_;
  if (std::ranges::count(plain_ports_, socket.local.port) > 0) {
    conversation.note_no_handshake();
  } else if (conversation.is_single_exchange() &&
             (has_ended || conversation.quiet_for(now) > tuning::shortest_period)) {
    plain_ports_.push_back(socket.local.port);
  }
}

void Tracker::note_news(std::uint64_t key, Record& record, const sys::Socket& socket,
                        const Conversation::News& news) {
  if (news.asked_at >= report_.watched_since) {
    // Opening a connection already counted as one request, so skip its first. In the first listing
    // the counters cover its whole life, so count at most one.
    const bool is_first = std::exchange(record.is_fresh, false);
    if (is_first || *news.asked_at - record.opened_at < tuning::one_exchange) {
      callers_->note_more(key, *news.asked_at);
    } else {
      const Count requests = baseline_is_open_ ? 1 : news.requests;
      note_visit({.when = *news.asked_at,
                  .peer = socket.remote.address,
                  .kept = true,
                  .connection = key,
                  .requests = requests,
                  .port = socket.local.port,
                  .may_be_probe = requests <= tuning::most_requests_of_a_probe});
    }
  }
  if (news.answered_at >= report_.watched_since) callers_->note_answer(key, *news.answered_at);
}

void Tracker::note_visit(const Visit& visit) {
  if (hears_) callers_->note(visit);
}

void Tracker::end(std::uint64_t key, Record& record, bool has_counters, Duration now) {
  if (std::exchange(record.ended, true) || record.role != ConnectionRole::client) return;
  losses_.note({now, record.conversation.last_read(), key,
                fate_of(record.conversation, now, record.was_waiting, has_counters, policy_)});
}

void Tracker::finish_listing(const ListingEnd& end, Duration now) {
  const bool failed = !end.status;
  const Count missing = failed ? 0 : forget_missing(end, now);
  follow_totals(end, now);
  if (!failed) follow_listeners(end);
  ++listing_;
  measure(now);

  report_.as_of = end.begun;
  report_.completed = now;
  // Keep the visibility from before the signal. Afterwards the sockets close, and an empty table
  // would look fully visible.
  if (!is_ending_) report_.visibility = visibility(end);
  auto count = tally_.count();
  count.margin = margin_.take(end, {has_new_, missing, count.awaited});
  count.hides_some = end.kernel_hides_connections && !end.has_no_socket;
  report_.count = failed ? Result<ConnectionCount>{end.status.failure()} : count;
  if (!failed && watches_wrong_port(end)) {
    report_.count = Error{"nothing has listened on --port; check its number"};
  }
  peers_ = tally_.peers();

  tally_ = Tally{policy_};
  has_new_ = lacks_counters_ = false;
  baseline_is_open_ &= failed || end.is_outdated;
}

void Tracker::measure(Duration now) {
  report_.arrivals = callers_->measure(report_.heard_until);
  report_.arrivals.has_unheard = has_unheard_;
  losses_.report(*callers_, report_);
  if (!is_ending_) return;
  // Close events can be late on a busy machine, and this report may be the last.
  for (const auto& [key, record] : records_) {
    if (has_vanished(record) &&
        fate_of(record.conversation, now, record.was_waiting, false, policy_) != Fate::finished) {
      ++report_.doubtful_ends;
    }
  }
}

/// Returns how many clients the previous listing had that this one lacks, with no close event.
Count Tracker::forget_missing(const ListingEnd& end, Duration now) {
  Count missing = 0;
  for (auto entry = records_.begin(); entry != records_.end();) {
    auto& [key, record] = *entry;
    const auto absences = listing_ - record.last_listing;
    if (absences == 1 && !record.ended && record.role == ConnectionRole::client) ++missing;
    if (absences < (is_tcp(key) && end.hears_closes ? tuning::listings_remembered : 1)) {
      ++entry;
      continue;
    }
    this->end(key, record, false, now);
    entry = records_.erase(entry);
  }
  return missing;
}

/// Where single connections or requests cannot be seen, the namespace's totals still show traffic.
void Tracker::follow_totals(const ListingEnd& end, Duration now) {
  if (!end.totals_after) return;
  const auto before = totals_.value_or(end.totals_before.value_or(*end.totals_after));
  totals_ = end.totals_after;
  // One of our own connections may be accepted a moment before we know of it.
  totals_->accepted = std::max(totals_->accepted, before.accepted);
  const Count accepted =
      end.hears_closes || end.has_no_socket ? 0 : totals_->accepted - before.accepted;
  const Count datagrams =
      end.serves_udp ? totals_->datagrams - std::min(before.datagrams, totals_->datagrams) : 0;
  const bool may_have_requests = lacks_counters_ && totals_->segments > before.segments;
  if (accepted > 0 || datagrams > 0 || may_have_requests) {
    // A datagram counts as a new connection, since a UDP client has no other sign of life.
    note_visit({.when = now,
                .kept = accepted + datagrams == 0,
                .connection = no_key,
                .requests = std::max<Count>(accepted + datagrams, 1),
                .may_be_probe = datagrams == 0});
  }
}

void Tracker::follow_listeners(const ListingEnd& end) {
  if (end.listens) listened_at_ = end.begun;
  losses_.note_ports_closed(end.listens ? std::nullopt : listened_at_);
  // With no TCP port to watch, the backend is taken to serve until it has its signal.
  if (hears_ && (end.listens || (!listened_at_ && !is_ending_))) report_.heard_until = end.begun;
}

Visibility Tracker::visibility(const ListingEnd& end) const {
  if (end.has_no_socket) return Visibility::no_socket;
  const bool needs_totals = !end.hears_closes || end.serves_udp || lacks_counters_;
  if (!end.status || end.lacks_tcp || watches_wrong_port(end) ||
      (needs_totals && !end.totals_after)) {
    return Visibility::partial;
  }
  return lacks_counters_ ? Visibility::totals_only : Visibility::full;
}

}  // namespace ebbtide::traffic
