#include "world.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "ebbtide/drain/decisions.hpp"
#include "ebbtide/traffic/tracker.hpp"

namespace ebbtide::simulation {
namespace {

using Seconds = std::chrono::duration<double>;
using sys::SocketState;

constexpr Duration pod_age = 24h;
constexpr Duration service_time = 8ms;
constexpr Duration visit_length = 100ms;
constexpr Duration listing_cost = 500us;
constexpr std::size_t pool_size = 4;

/// Not std::uniform_real_distribution, whose results differ between standard libraries.
double uniform(std::mt19937_64& random) {
  return static_cast<double>((random() >> 11) + 1) * 0x1p-53;
}

Duration to_duration(double seconds) {
  return std::chrono::duration_cast<Duration>(Seconds{seconds});
}

/// When each request arrives, in order. They begin well before the stop request.
std::vector<Duration> make_requests(const Traffic& traffic, std::mt19937_64& random) {
  const auto history = std::min<Duration>(to_duration(2000 / traffic.per_second), 60s);
  const auto gap = [&] { return to_duration(-std::log(uniform(random)) / traffic.per_second); };
  std::vector<Duration> requests;
  for (auto visit = gap() - history; visit < traffic.lag; visit += gap()) {
    requests.push_back(visit);
    for (int more = 1; more < traffic.requests_per_visit; ++more) {
      requests.push_back(visit + to_duration(uniform(random) * Seconds{visit_length}.count()));
    }
  }
  std::ranges::sort(requests);
  return requests;
}

/// What Linux would list and report for these requests.
class Kernel {
 public:
  Kernel(const Traffic& traffic, const std::vector<Duration>& requests)
      : clients_(traffic.clients),
        requests_(requests),
        earlier_(
            static_cast<std::uint32_t>(std::max(traffic.per_second, traffic.lifetime_per_second) *
                                       traffic.requests_per_visit * Seconds{pod_age}.count())) {}

  traffic::Sample list(Duration now) {
    traffic::Sample sample{.time = now + listing_cost};
    const bool is_first = !std::exchange(has_listed_, true);
    for (; begun_ < requests_.size() && requests_[begun_] <= now; ++begun_) {
    }
    if (clients_ == Clients::pool) {
      for (auto i = begun_ - std::min(begun_, pool_size); i < begun_; ++i) {
        sample.flows.push_back(flow(i, now, i % pool_size, (earlier_ + i) / pool_size + 1));
      }
    } else {
      for (; ended_ < begun_ && requests_[ended_] + service_time <= now; ++ended_) {
        auto closed = flow(ended_, now, ended_, 1);
        closed.socket.state = SocketState::closed;
        closed.socket.since_closed = now - requests_[ended_] - service_time;
        if (!is_first) sample.closes.push_back(closed);
        if (is_first && clients_ == Clients::closed_by_server) sample.remnants.push_back(closed);
      }
      for (auto i = ended_; i < begun_; ++i) sample.flows.push_back(flow(i, now, i, 1));
    }
    const sys::NetworkTotals totals{clients_ == Clients::pool ? pool_size : earlier_ + begun_};
    sample.end = {.begun = now,
                  .totals_before = totals,
                  .totals_after = totals,
                  .backend_age = pod_age,
                  .hears_closes = true};
    return sample;
  }

 private:
  /// The connection `id`, whose latest request is number `request`, and its `count`th.
  traffic::Flow flow(std::size_t request, Duration now, std::size_t id, std::size_t count) const {
    const auto age = now - requests_[request];
    const bool answered = age >= service_time;
    const auto since_sent = answered ? age - service_time : age + 1ms;
    const auto asked = static_cast<std::uint32_t>(count);
    const sys::TcpCounters counters{since_sent, age, since_sent, asked, asked - (answered ? 0 : 1),
                                    1};
    return {{.state = SocketState::established, .id = id, .inode = 1, .counters = counters}};
  }

  Clients clients_;
  const std::vector<Duration>& requests_;
  std::uint32_t earlier_;
  std::size_t begun_ = 0;
  std::size_t ended_ = 0;
  bool has_listed_ = false;
};

Duration fixed_window_end(const Timing& timing, const std::vector<Duration>& requests) {
  Duration end = timing.delay;
  for (const auto request : requests) {
    if (request < end) end = std::max(end, request + timing.settle);
  }
  return std::min(end, timing.max_delay);
}

}  // namespace

Stop simulate(const Traffic& traffic, std::mt19937_64& random) {
  const auto requests = make_requests(traffic, random);
  const Plan plan{.timing = *resolve_timing({}, Platform::kubernetes),
                  .wait_for = WaitFor::http_requests};
  Kernel kernel{traffic, requests};
  traffic::Tracker tracker{{plan.wait_for, {}, plan.timing.idle_from}, true};
  Engine engine{drain::make_rules(plan, {sys::Scope::Kind::child}, ExitWait::endless)};

  Duration now{};
  tracker.take(kernel.list(now));
  engine.handle(now, Observed{tracker.report()});
  engine.handle(now, StopRequested{SIGTERM});
  while (engine.phase() != Phase::exit) {
    const auto schedule = drain::make_schedule(plan, engine, tracker.report());
    const auto listing = std::max(now, next_listing(schedule, tracker.report(), listing_cost, 0));
    if (const auto wake = engine.next_wake().value(); wake <= listing) {
      engine.handle(now = std::max(now, wake), Tick{});
    } else {
      tracker.take(kernel.list(listing));
      engine.handle(now = listing + listing_cost, Observed{tracker.report()});
    }
  }
  return {.lost_a_request = !requests.empty() && requests.back() + service_time > now,
          .settled = engine.time_in(Phase::settle),
          .fixed_window_end = fixed_window_end(plan.timing, requests)};
}

}  // namespace ebbtide::simulation
