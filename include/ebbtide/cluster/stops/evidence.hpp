#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ebbtide/base/report/advice.hpp"
#include "ebbtide/cluster/stops/symptom.hpp"

namespace ebbtide::stops {

/// A shorter sleep is advised only after this many stops that had traffic.
inline constexpr std::uint64_t enough_stops = 10;

struct Annotation {
  std::string key;
  std::string value;
};

/// The one thing to do next about a workload, and the annotations of its pods that would do it.
struct Recommendation {
  report::Advice advice;
  std::vector<Annotation> annotations;
};

/// What the deleted pods of one workload have shown under one set of settings. Its memory does not
/// grow with their number, and their order does not matter.
class Evidence {
 public:
  void add(const Stop& stop);

  /// The times of the first and the last stop.
  kube::Timestamp first() const { return first_; }
  kube::Timestamp last() const { return latest_.time; }
  std::optional<Duration> sleep() const {
    return latest_.message ? latest_.message->sleep : std::nullopt;
  }
  std::optional<Duration> grace_period() const { return latest_.grace_period; }
  /// The latest call of a client in any stop.
  std::optional<Duration> last_call() const { return last_call_; }

  /// A fault comes before a saving.
  Recommendation recommend() const;

 private:
  struct Sightings {
    std::uint64_t count = 0;
    kube::Timestamp last;
  };

  void add_demand(const Demand& demand);
  const Sightings& seen(Symptom symptom) const {
    return symptoms_.at(static_cast<std::size_t>(symptom));
  }
  std::string in_stops(std::uint64_t some) const;
  std::optional<Recommendation> remedy_for(Symptom symptom) const;
  std::optional<Recommendation> mend_a_fault() const;
  std::optional<Recommendation> spare_a_worker() const;
  Recommendation fit_the_sleep() const;
  Recommendation set_sleep(report::Advice advice) const;

  Stop latest_;
  kube::Timestamp first_ = kube::Timestamp::max();
  std::uint64_t stops_ = 0;
  std::array<Sightings, static_cast<std::size_t>(Symptom::none) + 1> symptoms_{};
  Duration outrun_grace_{};     ///< The longest grace period that was too short.
  bool finished_late_ = false;  ///< A wait beyond the sleep has let an answer finish.
  std::uint64_t unsure_ = 0;
  std::uint64_t like_a_worker_ = 0;
  std::uint64_t measured_ = 0;      ///< The stops whose traffic was seen.
  std::uint64_t with_traffic_ = 0;  ///< Those of them that had some, and saw it end.
  std::uint64_t with_periodic_callers_ = 0;
  bool cut_off_ = false;
  bool omits_lone_calls_ = false;  ///< Some stops were measured by ebbtide 0.2.0.
  std::optional<Duration> last_call_;
  std::array<Duration, 3> latest_needs_{};  ///< The three latest `needed_until`, earliest first.
  std::string needed_by_;                   ///< The client with the latest of them.
  Duration periodic_until_{};
  Duration late_until_{};  ///< The latest call in a stop whose balancer was late.
  double traffic_seconds_ = 0;
  double calls_ = 0;
  std::set<std::string> set_aside_;
  std::set<std::string> periodic_callers_;
  std::string kept_caller_;
  std::string held_container_;
  std::string failed_container_;
  std::string doubts_;
};

}  // namespace ebbtide::stops
