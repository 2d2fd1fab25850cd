#include "ebbtide/traffic/tracker.hpp"

#include <algorithm>
#include <utility>

namespace ebbtide::traffic {
namespace {

using sys::Protocol;
using sys::SocketState;

/// How many listings a connection that has gone is remembered, for its close event to be known.
constexpr std::uint32_t listings_remembered = 8;

std::uint64_t key_of(const sys::Socket& socket) {
  return socket.id << 1 | (socket.protocol == Protocol::unix_domain ? 1 : 0);
}

}  // namespace

bool Tracker::take(const Sample& sample) {
  const auto now = sample.time;
  if (!watched_since_) watched_since_ = sample.end ? sample.end->begun : now;
  if (!tally_ && (!sample.flows.empty() || sample.end)) {
    tally_.emplace(policy_, sample.end ? sample.end->begun : now);
  }
  for (const auto& flow : sample.flows) take_flow(flow, now);
  for (const auto& flow : sample.closes) take_close(flow, now);
  for (const auto& [socket, role] : sample.remnants) {
    has_remnants_ = true;
    arrivals_.note(std::min(now - socket.since_closed, *watched_since_), socket.remote.address);
  }
  if (sample.closes_lost) {
    note_arrival(now, {}, true);
    margin_.note_close();
  }
  if (sample.end) finish_listing(*sample.end, now);
  publish_losses();
  return sample.end.has_value();
}

void Tracker::count_losses_from(Duration when) {
  losses_.count_from(when);
  publish_losses();
}

void Tracker::publish_losses() {
  report_.requests_cut = losses_.cut();
  report_.last_doubtful_end = losses_.last_doubtful();
}

bool Tracker::expects_closes() const {
  return std::ranges::any_of(records_, [this](const auto& entry) {
    return !entry.second.ended && entry.second.last_listing + 1 < listing_;
  });
}

void Tracker::take_flow(const Flow& flow, Duration now) {
  const sys::Socket& socket = flow.socket;
  // What lingers in FIN_WAIT2 after its close event is not a new connection.
  const bool is_remnant = socket.state == SocketState::fin_wait2 && socket.inode == 0;
  if (is_remnant) return;
  Record& record = follow(flow, now, true);
  // A listing that is resumed after a change may show a socket twice.
  if (std::exchange(record.last_listing, listing_) == listing_) return;
  if (!is_in_use(socket)) return end(record, &socket, now);

  const bool waits = record.conversation.state() == FlowState::waiting || socket.unread > 0;
  if (socket.state == SocketState::established) record.was_waiting = waits;
  if (flow.role == Role::client) {
    tally_->add(socket, record.conversation, now, now - record.first_seen);
  } else {
    proxy_is_unseen_ |= !socket.counters && socket.state != SocketState::syn_received;
  }
}

void Tracker::take_close(const Flow& flow, Duration now) {
  const sys::Socket& socket = flow.socket;
  // A reset wipes the counters, so the connection may have carried a request since its last sight.
  if (!socket.counters) note_arrival(now, socket.remote.address, false);
  end(follow(flow, now, false), &socket, now);
  records_.erase(key_of(socket));
  if (flow.role != Role::client) return;
  ++closes_;
  margin_.note_close();
}

Tracker::Record& Tracker::follow(const Flow& flow, Duration now, bool is_listed) {
  const sys::Socket& socket = flow.socket;
  const auto& counters = socket.counters;
  const auto [place, is_new] = records_.try_emplace(key_of(socket));
  Record& record = place->second;
  if (is_new) {
    record.first_seen = now;
    record.role = flow.role;
    record.gives_event = socket.protocol == Protocol::tcp;
    has_changed_ |= is_listed;
  }
  const auto before = record.conversation;
  const bool has_asked = counters && record.conversation.update(now, *counters, socket.state);
  if (record.conversation.since() != before.since()) record.was_waiting = false;

  const auto when = counters ? now - counters->since_received : now;
  if (is_new && baseline_is_open_ && (is_listed || when < 0s)) {
    if (has_asked) note_arrival(when, socket.remote.address, false);
    if (has_asked) earlier_requests_ += std::min(counters->data_in, counters->data_out + 1);
  } else if (has_asked && before.state() == FlowState::waiting &&
             before.since() == record.conversation.since()) {
    last_upload_ = std::max<std::optional<Duration>>(last_upload_, when);
  } else if (is_new || has_asked) {
    note_arrival(when, socket.remote.address, is_new);
  }
  return record;
}

/// `socket` is null if the connection has simply gone from the listings.
void Tracker::end(Record& record, const sys::Socket* socket, Duration now) {
  if (std::exchange(record.ended, true) || record.role != Role::client) return;
  losses_.note(now, ending_of(record.conversation, socket ? socket->counters : std::nullopt,
                              record.was_waiting, policy_.wait_for));
}

void Tracker::note_arrival(Duration when, const Address& peer, bool is_connection) {
  arrivals_.note(when, peer);
  if (is_connection)
    report_.last_connection = std::max<std::optional<Duration>>(report_.last_connection, when);
}

void Tracker::finish_listing(const ListingEnd& end, Duration now) {
  const bool failed = !end.error.empty();
  const Count missing = failed ? 0 : forget_missing(end, now);
  lacked_counters_ = tally_->lacked_counters();
  if (baseline_is_open_ && estimates_rate_) average_ = average_rate(end);
  follow_totals(end, now);

  const auto last_arrival = std::max(arrivals_.last(), last_upload_);
  if (estimates_rate_ && (last_arrival != report_.last_arrival || has_changed_)) {
    report_.quiet_window = arrivals_.quiet_window(*watched_since_, average_);
  }
  report_.as_of = end.begun;
  report_.completed = now;
  report_.watched_since = *watched_since_;
  report_.last_arrival = last_arrival;
  report_.visibility = visibility(end);
  auto count = tally_->count();
  count.margin = margin_.take(end, {has_changed_, missing, count.awaited});
  count.hides_some = end.kernel_hides_connections && report_.visibility != Visibility::never_used &&
                     report_.visibility != Visibility::no_socket;
  report_.count = failed ? Result<ConnectionCount>{Error{end.error}} : count;
  peers_ = tally_->peers();

  ++listing_;
  tally_.reset();
  has_changed_ = proxy_is_unseen_ = false;
  baseline_is_open_ &= failed || end.is_outdated;
}

/// Returns how many clients the previous listing had that this one lacks, with no close event.
Count Tracker::forget_missing(const ListingEnd& end, Duration now) {
  Count missing = 0;
  for (auto entry = records_.begin(); entry != records_.end();) {
    Record& record = entry->second;
    const auto absences = listing_ - record.last_listing;
    if (absences == 1 && !record.ended && record.role == Role::client) ++missing;
    const bool expects_event = record.gives_event && end.hears_closes;
    if (absences < (expects_event ? listings_remembered : 1)) {
      ++entry;
      continue;
    }
    this->end(record, nullptr, now);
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
  if (!end.hears_closes && totals_->accepted > before.accepted) note_arrival(now, {}, true);
  const bool has_datagrams = end.serves_udp && totals_->datagrams > before.datagrams;
  const bool may_have_requests =
      (lacked_counters_ || proxy_is_unseen_) && totals_->segments > before.segments;
  if (has_datagrams || may_have_requests) note_arrival(now, {}, false);
}

Visibility Tracker::visibility(const ListingEnd& end) const {
  if (end.has_no_socket) return Visibility::no_socket;
  const bool needs_totals = !end.hears_closes || end.serves_udp || lacked_counters_;
  if (!end.error.empty() || end.lacks_tcp || (needs_totals && !end.totals_after)) {
    return Visibility::partial;
  }
  // The totals show that something moved on such connections, but not at what rate.
  if ((lacked_counters_ || proxy_is_unseen_) && estimates_rate_) return Visibility::partial;
  const bool never_used = end.totals_after && totals_->accepted == 0 && totals_->datagrams == 0 &&
                          records_.empty() && !arrivals_.last();
  return never_used ? Visibility::never_used : Visibility::full;
}

AverageRate Tracker::average_rate(const ListingEnd& end) const {
  if (end.backend_age <= 0s || !end.totals_before) return {};
  // Remnants show the same connections as the total does, and with their times.
  const auto arrivals = earlier_requests_ + end.totals_before->datagrams +
                        (has_remnants_ ? 0 : end.totals_before->accepted);
  const std::chrono::duration<double> age = end.backend_age;
  return {static_cast<double>(arrivals) / age.count()};
}

}  // namespace ebbtide::traffic
