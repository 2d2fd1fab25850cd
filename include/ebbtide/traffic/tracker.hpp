#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "ebbtide/core/arrival_log.hpp"
#include "ebbtide/core/traffic_report.hpp"
#include "ebbtide/traffic/losses.hpp"
#include "ebbtide/traffic/margin.hpp"
#include "ebbtide/traffic/sample.hpp"
#include "ebbtide/traffic/tally.hpp"

namespace ebbtide::traffic {

/// Follows the backend's connections from sample to sample, and notes who arrives. Its report also
/// has the count from a Tally, the Margin of that count, and the Losses. It is a pure function of
/// the samples.
class Tracker {
 public:
  /// With `estimates_rate` false, as when --settle is given, reports have no quiet window.
  Tracker(const CountPolicy& policy, bool estimates_rate)
      : policy_(policy), estimates_rate_(estimates_rate) {}

  /// Returns whether the sample completed a listing, and so a new report.
  bool take(const Sample& sample);

  /// From `when` on, a connection that ends unanswered counts as cut.
  void count_losses_from(Duration when);

  /// As of the last complete listing, apart from the losses, which are always up to date.
  const TrafficReport& report() const { return report_; }
  const std::vector<Peer>& peers() const { return peers_; }
  std::optional<Address> regular_peer() const { return arrivals_.regular_peer(); }
  /// Whether the last listing had TCP connections with no counters.
  bool lacked_counters() const { return lacked_counters_; }
  /// How many of the backend's connections have given a close event.
  Count closes() const { return closes_; }
  /// Whether a connection has left the listings, and its close event has not come yet.
  bool expects_closes() const;

 private:
  struct Record {
    Conversation conversation;
    Duration first_seen{};
    std::uint32_t last_listing = 0;
    Role role = Role::client;
    bool was_waiting = false;  ///< At the last sight of it open, its client waited for an answer.
    bool ended = false;        ///< Its Ending has been noted.
    bool gives_event = false;
  };

  void take_flow(const Flow& flow, Duration now);
  void take_close(const Flow& flow, Duration now);
  Record& follow(const Flow& flow, Duration now, bool is_listed);
  void publish_losses();
  void end(Record& record, const sys::Socket* socket, Duration now);
  void note_arrival(Duration when, const Address& peer, bool is_connection);
  void finish_listing(const ListingEnd& end, Duration now);
  Count forget_missing(const ListingEnd& end, Duration now);
  void follow_totals(const ListingEnd& end, Duration now);
  Visibility visibility(const ListingEnd& end) const;
  AverageRate average_rate(const ListingEnd& end) const;

  CountPolicy policy_;
  bool estimates_rate_;
  std::unordered_map<std::uint64_t, Record> records_;
  ArrivalLog arrivals_;
  /// The latest piece of a request that had begun earlier. It is traffic, but no sign of a rate.
  std::optional<Duration> last_upload_;
  Losses losses_;
  Margin margin_;
  TrafficReport report_;
  std::vector<Peer> peers_;
  bool lacked_counters_ = false;

  // The listing under way.
  std::uint32_t listing_ = 1;
  std::optional<Tally> tally_;
  bool has_changed_ = false;
  bool proxy_is_unseen_ = false;

  // Across listings.
  std::optional<Duration> watched_since_;
  bool baseline_is_open_ = true;  ///< Connections that are new to us may be older than the drain.
  std::optional<sys::NetworkTotals> totals_;
  std::uint64_t earlier_requests_ = 0;
  bool has_remnants_ = false;
  AverageRate average_;
  Count closes_ = 0;
};

}  // namespace ebbtide::traffic
