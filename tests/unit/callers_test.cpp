#include "ebbtide/stop/traffic/callers.hpp"

#include "catch.hpp"

namespace ebbtide::traffic {
namespace {

constexpr std::uint32_t node = 1;
constexpr std::uint32_t proxy = 2;
constexpr std::uint32_t scraper = 3;

Address address(std::uint32_t number) { return Address::from_bytes(&number, sizeof number); }

struct Log {
  Log& visit(std::uint32_t peer, Duration when, bool kept = false) {
    callers.note({when, address(peer), kept, ++connections});
    return *this;
  }
  Log& every(Duration gap, std::uint32_t peer, Duration from, Duration until, bool kept = false) {
    for (auto when = from; when <= until; when += gap) visit(peer, when, kept);
    return *this;
  }
  std::optional<Duration> last(Duration now = 10s) { return callers.measure(now).last_request; }

  Callers callers{0s};
  std::uint64_t connections = 0;
};

TEST_CASE("probes and a scraper are not traffic") {
  const auto period = GENERATE(1s, 2s, 5s, 10s);
  CHECK_FALSE(Log{}.every(period, node, 700ms, 10s).visit(scraper, 9900ms, true).last());
}

TEST_CASE("two probes may come from one address") {
  CHECK_FALSE(Log{}.every(2s, node, 100ms, 10s).every(3s, node, 550ms, 10s).last());
}

TEST_CASE("a probe may be a little early or late") {
  Log log;
  for (const auto when : {1000ms, 3090ms, 5000ms, 7050ms, 9000ms}) log.visit(node, when);
  CHECK_FALSE(log.last());
}

TEST_CASE("a caller that comes more often than every second is traffic") {
  CHECK(Log{}.every(500ms, node, 0s, 10s).last() == 10s);
}

TEST_CASE("a steady client is not taken for several probes, whatever came before it") {
  const auto gap = GENERATE(200ms, 250ms, 400ms, 500ms);
  const auto now = GENERATE(6s, 10s);
  const bool kept = GENERATE(false, true);
  CAPTURE(gap.count(), now.count(), kept);
  Log after_dense_traffic;
  after_dense_traffic.every(20ms, proxy, 0s, 1s, kept).every(gap, proxy, 1100ms, now, kept);
  CHECK(after_dense_traffic.last(now) > now - gap);
  Log with_one_call_more;
  with_one_call_more.every(gap, proxy, 300ms, now, kept).visit(proxy, 400ms, kept);
  CHECK(with_one_call_more.last(now) > now - gap);
}

TEST_CASE("a quick probe and a slower one may share the address of traffic that has ended") {
  Log log;
  log.every(20ms, node, 0s, 1s).every(1s, node, 1300ms, 10s).every(2s, node, 1750ms, 10s);
  CHECK(log.last() < 2s);
}

TEST_CASE("several balancers may each go on checking once a second") {
  Log log;
  for (unsigned i = 0; i < 3; ++i) {
    log.every(30ms, 100 + i, i * 10ms, 2s).every(1s, 100 + i, 2300ms + i * 200ms, 10s);
  }
  CHECK(log.last() <= 2s);
}

TEST_CASE("a probe is told from traffic that had its address, and has ended") {
  const auto period = GENERATE(2s, 5s, 10s);
  CHECK(Log{}.every(20ms, node, 0s, 1200ms).every(period, node, 4s, 10s).last() == 1200ms);
}

TEST_CASE("the last of the traffic is not taken for a caller that comes just once") {
  CHECK(Log{}.every(100ms, proxy, 0s, 4s).visit(proxy, 4150ms).last() == 4150ms);
}

TEST_CASE("nor is a pool's first request on a connection that it has opened") {
  CHECK(Log{}.every(100ms, proxy, 0s, 4s).visit(proxy, 4150ms, true).last() == 4150ms);
}

TEST_CASE("a few lone callers may be periodic, and more are traffic") {
  const auto callers = GENERATE(5U, 6U);
  Log log;
  for (unsigned i = 1; i <= callers; ++i) log.visit(100 + i, i * 1s);
  CHECK(log.last().has_value() == (callers > 5));
}

TEST_CASE("lone callers are traffic if together they come more often than a probe can") {
  Log log;
  log.visit(101, 300ms).visit(102, 1s).visit(103, 2500ms);
  CHECK_FALSE(log.last(3s));
  log.visit(104, 2800ms);
  CHECK(log.last(3s) == 2800ms);
  CHECK_FALSE(log.last(4s));
}

TEST_CASE("any number of callers may prove to be periodic") {
  Log log;
  for (unsigned i = 0; i < 20; ++i) log.every(3s, 100 + i, i * 100ms, 10s);
  CHECK_FALSE(log.last());
}

TEST_CASE("nobody is periodic in the first moments of a stop") {
  CHECK(Log{}.visit(node, 300ms).last(500ms) == 300ms);
}

TEST_CASE("the measurements leave out periodic callers, however many requests came") {
  Log log;
  for (Duration when = 0s; when < 10s; when += 1ms) {
    if (when < 2500ms) log.visit(proxy, when, true);
    if (when % 2s == 1500ms) log.visit(node, when);
  }
  const auto arrivals = log.callers.measure(10s);
  CHECK(arrivals.per_second == std::vector<Count>{1000, 1001, 500, 0, 0, 0, 0, 0, 0, 0, 0});
  CHECK(arrivals.last_request == 2499ms);
}

TEST_CASE("a caller that comes once holds no stop, but is measured and recorded") {
  Log log;
  log.every(20ms, proxy, 0s, 1s).visit(proxy, 6s).callers.note_answer(log.connections, 6100ms);
  const auto arrivals = log.callers.measure(10s);
  CHECK(arrivals.last_request <= 1s);
  CHECK(arrivals.last_call == 6s);
  CHECK(arrivals.last_answer == 6100ms);
  const auto caller = log.callers.record().callers.at(0);
  CHECK(caller.count == 1);
  CHECK(caller.last == 6s);
  CHECK(caller.answered == 6100ms);
}

using Entries = std::vector<std::pair<Count, Duration>>;

/// The count and the last call of each entry, after one address has called at these times.
Entries entries_after(std::initializer_list<Duration> times) {
  Log log;
  for (const auto when : times) log.visit(node, when);
  Entries entries;
  for (const auto& entry : log.callers.record().callers) {
    entries.emplace_back(entry.count, entry.last);
  }
  return entries;
}

TEST_CASE("each of a caller's last calls that could be a probe has an entry of its own") {
  CHECK(entries_after({0s, 100ms, 3s, 8s}) == Entries{{1, 8s}, {1, 3s}, {2, 100ms}});
  CHECK(entries_after({0s, 100ms, 500ms}) == Entries{{1, 500ms}, {2, 100ms}});
}

TEST_CASE("calls too close together to be probes join all that came before them") {
  CHECK(entries_after({0s, 3s, 6s, 6100ms}) == Entries{{4, 6100ms}});
  CHECK(entries_after({0s, 3s, 6s, 6500ms, 7s}) == Entries{{1, 7s}, {4, 6500ms}});
}

TEST_CASE("a slow answer outlasts later calls in a record that is too long") {
  Log log;
  log.visit(proxy, 0s).callers.note_answer(log.connections, 6s);
  for (unsigned i = 1; i <= 100; ++i) log.visit(100 + i, i * 10ms);
  CHECK(log.callers.record().callers.front().answered == 6s);
}

TEST_CASE("every caller is recorded, the latest first, and a probe apart from its address") {
  Log log;
  log.every(5ms, node, 0s, 3s).every(2s, node, 3500ms, 10s).visit(scraper, 5s, true);
  log.callers.measure(10s);
  const auto [callers, omitted] = log.callers.record();
  REQUIRE(callers.size() == 3);
  CHECK(omitted == 0);
  CHECK(std::tuple{callers[0].peer, callers[0].periodic, callers[0].count} ==
        std::tuple{address(node), true, 4U});
  CHECK(std::tuple{callers[1].peer, callers[1].periodic, callers[1].kept} ==
        std::tuple{address(scraper), false, true});
  CHECK(std::tuple{callers[2].count, callers[2].first, callers[2].last} ==
        std::tuple{601U, Duration{0s}, Duration{3s}});
}

TEST_CASE("a straggler is not made periodic by the dense traffic before it") {
  Log log;
  log.every(10ms, proxy, 0s, 3600ms).visit(proxy, 7s);
  CHECK(log.callers.measure(10s).last_call == 7s);
}

TEST_CASE("of very many callers the record keeps the latest, and says how many it left out") {
  Log log;
  for (unsigned i = 1; i <= 1000; ++i) log.visit(100 + i, i * 5ms);
  log.callers.measure(10s);
  const auto [callers, omitted] = log.callers.record();
  CHECK(callers.size() + omitted == 1000);
  CHECK(callers.front().last == 5s);
  CHECK(callers.back().last == (omitted + 1) * 5ms);
}

Gaps gaps(Duration from, Duration until, Duration gap) {
  Gaps result{0s};
  for (auto when = from; when <= until; when += gap) result.add(when);
  return result;
}

TEST_CASE("the silence that ends traffic follows its rate") {
  CHECK(gaps(0s, 2s, 20ms).ending_silence() < 1s);
  CHECK(gaps(0s, 4s, 400ms).ending_silence() > 2s);
}

TEST_CASE("a burst is no sign of dense traffic") {
  CHECK(gaps(1s, 1200ms, 10ms).ending_silence() == 4s);
}

}  // namespace
}  // namespace ebbtide::traffic
