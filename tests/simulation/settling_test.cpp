#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "../unit/catch.hpp"
#include "world.hpp"

namespace ebbtide::simulation {
namespace {

constexpr std::array lags{100ms, 1000ms, 3500ms, 9500ms};
constexpr std::array kinds{Clients::closed_by_server, Clients::closed_by_client, Clients::pool};

/// The results for one rate and one kind of client. Each lag is a cell of its own.
struct Row {
  double most_lost = 0;  ///< The share of stops that lost a request, in the worst cell.
  /// The share of stops that settled over 50 ms later than with a fixed window, in the worst cell.
  double most_slower = 0;
  double most_slower_with_lag = 0;  ///< The same, without the cell of the quickest balancer.
  Duration mean_at_one_second{};
};

Row run_row(Traffic traffic) {
  // Dense traffic takes long to simulate, and varies little.
  const int stops = traffic.per_second * traffic.requests_per_visit >= 100 ? 200 : 500;
  std::mt19937_64 random{2026};
  Row row;
  for (const auto lag : lags) {
    traffic.lag = lag;
    int lost = 0;
    int slower = 0;
    for (int i = 0; i < stops; ++i) {
      const auto stop = simulate(traffic, random);
      lost += stop.lost_a_request ? 1 : 0;
      slower += stop.settled > stop.fixed_window_end + 50ms ? 1 : 0;
      if (lag == 1s) row.mean_at_one_second += stop.settled / stops;
    }
    row.most_lost = std::max(row.most_lost, 1.0 * lost / stops);
    row.most_slower = std::max(row.most_slower, 1.0 * slower / stops);
    if (lag >= 1s)
      row.most_slower_with_lag = std::max(row.most_slower_with_lag, 1.0 * slower / stops);
  }
  return row;
}

/// Runs the three kinds of client at each rate, and prints a Markdown table.
template <typename Check>
void run_table(std::initializer_list<double> rates, int requests_per_visit, Check check) {
  fmt::print(
      "\nVisits of {} request(s). Stops that lose, stops slower than a fixed window (both in the "
      "worst cell), and the mean settling behind a balancer 1s late:\n\n"
      "| Visits a second | Closed by the server | Closed by the client | A pool "
      "|\n|---|---|---|---|\n",
      requests_per_visit);
  for (const double rate : rates) {
    auto line = fmt::format("| {} |", rate);
    for (const auto clients : kinds) {
      const auto row = run_row({clients, rate, requests_per_visit});
      line += fmt::format(" {:.1f}%, {:.1f}%, {} |", 100 * row.most_lost, 100 * row.most_slower,
                          format_elapsed(row.mean_at_one_second));
      CAPTURE(rate, clients);
      check(rate, clients, row);
    }
    fmt::print("{}\n", line);
  }
}

TEST_CASE("at any rate, at most one stop in a hundred loses a request") {
  run_table({0.05, 0.3, 0.7, 2, 5, 10, 20, 100, 1000}, 1,
            [](double rate, Clients clients, const Row& row) {
              CHECK(row.most_lost <= 0.01);
              if (rate < 20) return;
              // Behind a quick balancer, clients that leave nothing behind may give too few
              // arrivals to judge.
              CHECK((clients == Clients::closed_by_client ? row.most_slower_with_lag
                                                          : row.most_slower) <= 0.01);
            });
}

TEST_CASE("the same holds for page loads of twenty requests at a time") {
  run_table({0.05, 0.3, 0.7, 2, 5, 20}, 20,
            [](double, Clients, const Row& row) { CHECK(row.most_lost <= 0.01); });
}

// Such an average is the most misleading, being just dense enough to be believed. The latest
// balancer is the worst, and TIME_WAIT would tell the truth. It takes many stops to measure this.
TEST_CASE("the same holds at night, in a pod that has averaged twenty requests a second") {
  constexpr int stops = 3000;
  double most_lost = 0;
  for (const double rate : {0.7, 2.0, 5.0}) {
    for (const auto clients : {Clients::closed_by_client, Clients::pool}) {
      std::mt19937_64 random{2026};
      const Traffic traffic{clients, rate, 1, lags.back(), 20};
      int lost = 0;
      for (int i = 0; i < stops; ++i) lost += simulate(traffic, random).lost_a_request ? 1 : 0;
      CAPTURE(rate, clients);
      CHECK(lost <= stops / 100);
      most_lost = std::max(most_lost, 1.0 * lost / stops);
    }
  }
  fmt::print("\nAt night after a busy day, {:.1f}% of stops lose in the worst cell.\n",
             100 * most_lost);
}

}  // namespace
}  // namespace ebbtide::simulation
