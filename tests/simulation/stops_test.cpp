// Each test prints its figures as a Markdown table. SIMULATION_SEED chooses other stops.

#include <cmath>
#include <cstdlib>

#include <fmt/format.h>

#include "../unit/catch.hpp"
#include "ebbtide/base/core/text.hpp"
#include "world.hpp"

namespace ebbtide::simulation {
namespace {

using Random = std::mt19937_64;

/// The guesses in tuning.hpp were tuned with other seeds.
Random seeded() {
  const char* const seed = std::getenv("SIMULATION_SEED");  // NOLINT(concurrency-mt-unsafe)
  return Random{seed != nullptr ? std::stoull(seed) : 20261231};
}

template <typename T>
T one_of(std::initializer_list<T> values, Random& random) {
  return std::data(values)[random() % values.size()];
}

Duration seconds(double number) { return std::chrono::milliseconds{std::lround(number * 1000)}; }

/// Any kind of client and balancer at this rate, with a probe and a scraper.
Traffic any_mix(double per_second, Random& random) {
  return {
      .per_second = per_second,
      .pool_size = one_of({0, 0, 0, 1, 4, 30}, random),
      .origin = one_of({Origin::proxies, Origin::proxies, Origin::node, Origin::everyone}, random),
      .service_time = one_of<Duration>({1ms, 8ms, 30ms}, random),
      .probe_period = one_of<Duration>({2s, 5s, 10s}, random),
      .scrape_period = one_of<Duration>({5s, 15s, 30s}, random),
      .jitter = one_of<Duration>({2ms, 20ms, 60ms}, random)};
}

struct Shares {
  int stops = 0;
  int clean = 0;
  int measured = 0;
  int lost = 0;
  Duration time{};

  void add(const Stop& stop) {
    ++stops;
    clean += stop.judgement.verdict.is_clean() ? 1 : 0;
    // It may be later, since it includes a probe that came only once or twice.
    measured += stop.judgement.traffic_ended >= stop.last_request - 500ms ? 1 : 0;
    lost += stop.lost_a_request ? 1 : 0;
    time += stop.signalled;
  }
  double percent(int part) const { return 100.0 * part / stops; }
  Duration mean_time() const { return time / stops; }
};

/// So many stops with this sleep, in each of which traffic ends at some time between two lags.
Shares many(int stops, Duration sleep, double rate, double least_lag, double most_lag,
            Random& random) {
  Shares shares;
  for (int i = 0; i < stops; ++i) {
    auto traffic = any_mix(rate, random);
    traffic.lag = seconds(uniform(random, least_lag, most_lag));
    const auto stop = simulate({.sleep = sleep}, traffic, random);
    REQUIRE(stop.signalled >= sleep);
    shares.add(stop);
  }
  return shares;
}

void print_heading(std::string_view title, const std::vector<std::string>& columns) {
  fmt::print("\n{}\n\n| Requests a second | {} |\n|---|{}|\n", title, join(columns, " | "),
             join(std::vector<std::string>(columns.size(), "---"), "|"));
}

/// A rate of requests, and the bound on a share of its stops, in percent.
struct Bound {
  double rate;
  double percent;
};

TEST_CASE("where traffic ends within the sleep, the stop is clean and says when") {
  auto random = seeded();
  print_heading("Traffic ends at any time within a sleep of 10s.",
                {"Clean", "`traffic_ended` at most 0.5s early", "Mean time to the signal"});
  for (const auto [rate, least_clean] : {Bound{2, 75}, {5, 85}, {20, 95}, {200, 95}}) {
    CAPTURE(rate);
    const auto row = many(100, 10s, rate, 0, 9.9, random);
    fmt::print("| {} | {:.0f}% | {:.0f}% | {} |\n", rate, row.percent(row.clean),
               row.percent(row.measured), format_elapsed(row.mean_time()));
    CHECK(row.percent(row.clean) >= least_clean);
    CHECK(row.percent(row.measured) >= 95);
    CHECK(row.mean_time() < 11s);
    CHECK(row.lost == 0);
  }
}

// In 3s, a few sparse clients cannot be told from probes that came once or twice.
TEST_CASE("where traffic is still coming at the signal, the stop is not clean") {
  auto random = seeded();
  print_heading("Traffic never ends.", {"Clean, with a sleep of 10s", "With one of 3s"});
  for (const auto [rate, most_clean] : {Bound{2, 18}, {3, 8}, {5, 3}, {20, 1}}) {
    CAPTURE(rate);
    const auto usual = many(150, 10s, rate, 60, 60, random);
    const auto brief = many(150, 3s, rate, 60, 60, random);
    fmt::print("| {} | {:.1f}% | {:.1f}% |\n", rate, usual.percent(usual.clean),
               brief.percent(brief.clean));
    CHECK(usual.percent(usual.clean) <= 2);
    CHECK(brief.percent(brief.clean) <= most_clean);
  }
}

TEST_CASE("probes and a scraper alone cost neither time nor the verdict") {
  auto random = seeded();
  for (const Duration sleep : {3s, 10s}) {
    const auto row = many(100, sleep, 1, -60, -60, random);
    CHECK(row.clean == row.stops);
    CHECK(row.mean_time() < sleep + 100ms);
  }
}

TEST_CASE("a measured sleep is quick and clean") {
  auto random = seeded();
  print_heading("Traffic ends within 1.5s of a sleep of 3s.", {"Clean", "Mean time to the signal"});
  for (const double rate : {2, 5, 20, 200}) {
    CAPTURE(rate);
    const auto row = many(100, 3s, rate, 0, 1.5, random);
    fmt::print("| {} | {:.0f}% | {} |\n", rate, row.percent(row.clean),
               format_elapsed(row.mean_time()));
    CHECK(row.percent(row.clean) >= 95);
    // A pool with new connections holds the stop until a probe has shown that the port is plain.
    CHECK(row.mean_time() < 4500ms);
    CHECK(row.lost == 0);
  }
}

TEST_CASE("a sleep that has become too short fails safe") {
  auto random = seeded();
  print_heading("With `--sleep 3s`, behind a balancer that is 8s late.", {"Stops that lose"});
  for (const auto [rate, most_lost] : {Bound{5, 6}, {20, 1}, {200, 1}}) {
    CAPTURE(rate);
    const auto row = many(100, 3s, rate, 8, 8, random);
    fmt::print("| {} | {:.0f}% |\n", rate, row.percent(row.lost));
    CHECK(row.percent(row.lost) <= most_lost);
  }
}

}  // namespace
}  // namespace ebbtide::simulation
