#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "ebbtide/stop/traffic/callers.hpp"
#include "ebbtide/stop/traffic/losses.hpp"
#include "ebbtide/stop/traffic/margin.hpp"
#include "ebbtide/stop/traffic/sample.hpp"
#include "ebbtide/stop/traffic/tally.hpp"

namespace ebbtide::traffic {

/// Follows the backend's connections from sample to sample. Its report has the Callers, the count
/// from a Tally with its Margin, and the Losses. It is a pure function of the samples.
class Tracker {
 public:
  /// With `stops_with_pod`, requests from outside to the backend's proxy count as neighbours'.
  explicit Tracker(const CountPolicy& policy, bool stops_with_pod = false)
      : policy_(policy), stops_with_pod_(stops_with_pod), tally_(policy) {}

  /// Returns whether the sample completed a listing, and so a new report.
  bool take(const Sample& sample);

  void note_signal(Duration when);
  /// The report then says how the connections that are known to have ended did so.
  void note_exit(Duration when);
  /// From now on a program of ours connects, and cannot be told from callers.
  void stop_hearing() { hears_ = false; }

  /// As of the last complete listing.
  const TrafficReport& report() const { return report_; }
  const std::vector<Peer>& peers() const { return peers_; }
  CallerRecord callers() const { return callers_ ? callers_->record() : CallerRecord{}; }
  /// How many of the backend's connections have given a close event.
  Count closes() const { return closes_; }
  /// Whether a connection has left the listings, and its close event has not come yet.
  bool expects_closes() const;

 private:
  struct Record {
    Conversation conversation;
    /// For a connection from before the stop this is long ago, or with no counters its first sight.
    Duration opened_at{};
    std::uint32_t last_listing = 0;
    ConnectionRole role = ConnectionRole::client;
    bool was_waiting = false;  ///< At the last sight of it open, its client waited for an answer.
    bool ended = false;        ///< Its Fate has been noted.
    bool is_fresh = false;     ///< It was made during the stop, and has not asked yet.
  };

  void take_flow(const Flow& flow, Duration now);
  void take_close(const Flow& flow, Duration now);
  Record& follow(const Flow& flow, Duration now, bool is_listed);
  void follow_handshakes(Conversation& conversation, const sys::Socket& socket, Duration now);
  void note_news(std::uint64_t key, Record& record, const sys::Socket& socket,
                 const Conversation::News& news);
  void note_visit(const Visit& visit);
  bool has_vanished(const Record& record) const;
  void end(std::uint64_t key, Record& record, bool has_counters, Duration now);
  void finish_listing(const ListingEnd& end, Duration now);
  Count forget_missing(const ListingEnd& end, Duration now);
  void follow_totals(const ListingEnd& end, Duration now);
  void follow_listeners(const ListingEnd& end);
  void measure(Duration now);
  bool watches_wrong_port(const ListingEnd& end) const {
    return end.given_ports_never_listened && !has_had_client_;
  }
  Visibility visibility(const ListingEnd& end) const;

  CountPolicy policy_;
  bool stops_with_pod_;
  std::unordered_map<std::uint64_t, Record> records_;
  std::optional<Callers> callers_;  ///< Made at the first sample.
  Losses losses_;
  Margin margin_;
  TrafficReport report_;
  std::vector<Peer> peers_;

  // The listing under way.
  std::uint32_t listing_ = 1;
  Tally tally_;
  bool has_new_ = false;
  bool lacks_counters_ = false;

  // Across listings.
  bool baseline_is_open_ = true;  ///< Connections that are new to us may be older than the drain.
  bool hears_ = true;
  bool is_ending_ = false;  ///< The backend has been signalled, or has exited.
  bool has_had_client_ = false;
  bool has_unheard_ = false;       ///< See Arrivals.
  std::vector<Port> plain_ports_;  ///< Their clients are known to begin with no handshake.
  std::optional<Duration> listened_at_;
  std::optional<sys::NetworkTotals> totals_;
  Count closes_ = 0;
};

}  // namespace ebbtide::traffic
