#pragma once

#include <vector>

#include "ebbtide/stop/engine/traffic_report.hpp"
#include "ebbtide/stop/traffic/gaps.hpp"
#include "ebbtide/stop/traffic/periodic.hpp"

namespace ebbtide::traffic {

/// Who has called since the watch began, in bounded memory.
class Callers {
 public:
  explicit Callers(Duration watched_since) : from_(watched_since), older_{.gaps = Gaps{from_}} {}

  void note(const Visit& visit);
  /// Adds a message to the visit that opened `connection`, such as the request after a handshake.
  void note_more(std::uint64_t connection, Duration when);
  void note_answer(std::uint64_t connection, Duration when);

  /// Decides anew who is periodic, given that nobody else has called until `now`, and sums up the
  /// others.
  Arrivals measure(Duration now);
  /// What the last `measure` made of the latest visit on `connection`.
  Rhythm rhythm_on(std::uint64_t connection) const;
  /// Every caller, as of the last `measure`. The entry that was answered last comes first, so the
  /// end of a shortened list bounds the calls and the answers that were left out.
  CallerRecord record() const;

 private:
  struct Totals {
    Arrivals arrivals;
    Gaps gaps;

    void add(const Visit& visit);
  };

  Visit* latest_on(std::uint64_t connection);

  Duration from_;              ///< `visits_` has all that came since then.
  std::vector<Visit> visits_;  ///< The oldest first.
  Totals older_;
  CallerRecord older_callers_;
};

}  // namespace ebbtide::traffic
