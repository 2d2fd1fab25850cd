// The report's advice on random fleets. Each is one workload, whose requests come from a model of
// its callers and are recorded by the code that a real stop uses. The advice from its past stops is
// then tried on stops that the report has not seen. SIMULATION_SEED chooses other fleets.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <random>
#include <ranges>

#include <fmt/format.h>

#include "catch.hpp"
#include "ebbtide/cluster/stops/workload_history.hpp"
#include "ebbtide/stop/traffic/callers.hpp"

namespace ebbtide::stops {
namespace {

constexpr int fleets = 1000;
constexpr int later_stops = 50;
/// About this many entries fit into a termination message.
constexpr std::size_t entries_in_message = 11;

struct Dice {
  std::mt19937_64 engine;

  double between(double low, double high) {
    return low + (high - low) * static_cast<double>(engine() >> 11U) * 0x1p-53;
  }
  /// As likely in each order of magnitude.
  double scale(double low, double high) { return std::exp(between(std::log(low), std::log(high))); }
  bool chance(double share) { return between(0, 1) < share; }
  double one_of(std::initializer_list<double> values) {
    return values.begin()[engine() % values.size()];
  }
};

Duration seconds(double time) { return std::llround(time * 1000) * 1ms; }

/// The last byte of a caller's address. Callers from many addresses begin at `balancer`.
enum Source : std::uint8_t { node = 1, scraper, second_balancer, balancer };

struct Request {
  std::uint8_t source;
  double time;
  double answered;
  bool is_client;
};

/// Times are in seconds, and rates in requests a second.
struct Fleet {
  explicit Fleet(Dice& dice)
      : sleep(dice.one_of({5, 10, 15, 20, 30})),
        recorded_stops(static_cast<int>(dice.scale(20, 200))),
        lag(dice.scale(0.3, 6)),
        rate(dice.chance(0.3) ? dice.scale(0.3, 3) : dice.scale(10, 40)),
        second_lag(dice.chance(0.3) ? dice.between(2, 25) : 0),
        second_rate(dice.scale(0.1, 10)),
        straggler_share(dice.chance(0.3) ? dice.scale(0.05, 1) : 0),
        straggler_reach(dice.between(3, 15)),
        slowest_answer(dice.chance(0.1) ? dice.between(1, 4) : dice.scale(0.005, 0.3)),
        probe_period(dice.one_of({2, 5, 10})),
        is_scraped(dice.chance(0.5)),
        entrance(dice.chance(0.25) ? node : balancer),
        addresses(entrance == balancer && dice.chance(0.25) ? dice.scale(2, 100) : 0) {}

  double sleep;
  int recorded_stops;
  double lag;
  double rate;
  double second_lag;
  double second_rate;
  double straggler_share;  ///< Of the stops.
  double straggler_reach;
  double slowest_answer;
  double probe_period;
  bool is_scraped;
  Source entrance;   ///< Clients that come through the node share the kubelet's address.
  double addresses;  ///< Others may come straight from many pods.

  /// The requests of one stop that arrive within the old sleep.
  std::vector<Request> draw_stop(Dice& dice) const {
    std::vector<Request> requests;
    const auto add = [&](Source source, double time, bool is_client) {
      const double work = is_client ? dice.between(0, slowest_answer) : 0.002;
      const double offset = source == balancer ? dice.between(0, addresses) : 0;
      const auto address = static_cast<std::uint8_t>(source + static_cast<int>(offset));
      if (time < sleep) requests.push_back({address, time, time + work, is_client});
    };
    const auto stream = [&](Source source, double per_second, double until) {
      for (double time = 0; (time -= std::log(1 - dice.between(0, 1)) / per_second) < until;) {
        add(source, time, true);
      }
    };
    stream(entrance, rate, lag * dice.between(0.6, 1.4));
    stream(second_balancer, second_rate, second_lag * dice.between(0.7, 1.3));
    if (dice.chance(straggler_share)) add(entrance, dice.between(0, straggler_reach), true);
    const double first_probe = dice.between(0, probe_period);
    for (int i = 0; i * probe_period < sleep; ++i) {
      add(node, first_probe + i * probe_period + dice.between(0, 0.02), false);
    }
    if (is_scraped) add(scraper, dice.between(0, 30), false);
    return requests;
  }

  /// The line that the watcher would write.
  Stop record(std::vector<Request> requests) const {
    std::ranges::sort(requests, {}, &Request::time);
    traffic::Callers callers{0s};
    for (const auto& request : requests) {
      const std::array<std::uint8_t, 4> address{10, 0, 0, request.source};
      callers.note({.when = seconds(request.time),
                    .peer = Address::from_bytes(address.data(), address.size()),
                    .port = request.source == scraper ? Port{9090} : Port{8080},
                    .last_answer = seconds(request.answered)});
    }
    const auto arrivals = callers.measure(seconds(sleep));
    const auto [entries, omitted] = callers.record();
    Message message{.sleep = seconds(sleep),
                    .signalled = seconds(sleep),
                    .traffic_ended = arrivals.last_call.value_or(0s),
                    .work_ended = arrivals.last_answer.value_or(0s),
                    .arrivals = arrivals.per_second};
    for (const auto& each : entries | std::views::take(entries_in_message)) {
      message.callers.push_back(
          {to_string(each.peer), each.peer.bytes.back() == node ? "node/n" : "", each.port,
           each.kept, each.periodic, each.count, each.first, each.last, each.answered});
    }
    message.callers_omitted = omitted + entries.size() - message.callers.size();
    if (message.callers_omitted > 0U) message.omitted_until = *message.callers.back().answered;
    if (arrivals.last_request > 0s &&
        *arrivals.last_request + arrivals.ending_silence > seconds(sleep)) {
      message.verdict = PodEnding::unsure;
      message.doubts = {"still_arriving"};
    }
    return {.node = "n",
            .result = message.verdict,
            .message = std::move(message),
            .setup = {.ports = {{8080, "http", seconds(probe_period)}, {9090, "metrics"}}}};
  }
};

TEST_CASE(
    "over 1,000 fleets, the advised sleep is safe in 99 of 100, and 8 in 10 savings are found") {
  const char* const seed = std::getenv("SIMULATION_SEED");  // NOLINT(concurrency-mt-unsafe)
  Dice dice{std::mt19937_64{seed != nullptr ? std::stoull(seed) : 20270102}};
  int advised = 0;
  int harmed = 0;
  int could_save = 0;
  int told = 0;
  for (int i = 0; i < fleets; ++i) {
    const Fleet fleet{dice};
    WorkloadHistory history;
    // A sleep loses a request unless it lasts until the answer. A real stop would often save it by
    // stretching the sleep, which gets no credit here.
    double last_answer = 0;
    for (int stop = 0; stop < fleet.recorded_stops + later_stops; ++stop) {
      const auto requests = fleet.draw_stop(dice);
      if (stop < fleet.recorded_stops) history.add(fleet.record(requests));
      for (const auto& request : requests) {
        if (request.is_client) last_answer = std::max(last_answer, request.answered);
      }
    }
    const auto advice = history.recommend().advice;
    const bool shortens = advice.name == "shorter_sleep";
    const bool harms = shortens && advice.sleep < seconds(last_answer);
    advised += shortens ? 1 : 0;
    harmed += harms ? 1 : 0;
    // A sleep of one second less would have lost nothing, with a second to spare.
    if (last_answer + 2 > fleet.sleep) continue;
    ++could_save;
    told += shortens && !harms ? 1 : 0;
  }
  fmt::print(
      "Of {} fleets, {} were told to sleep less, and {} of those then lost a request. Of the "
      "{} that could safely sleep less, {} were told so.\n",
      fleets, advised, harmed, could_save, told);
  CHECK(100 * harmed <= fleets);
  CHECK(10 * told >= 8 * could_save);
}

}  // namespace
}  // namespace ebbtide::stops
