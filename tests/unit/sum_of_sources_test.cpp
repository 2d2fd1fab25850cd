// Several sources, asked one after the other at each poll.

#include "ebbtide/stop/sources/sum_of_sources.hpp"

#include "catch.hpp"
#include "results.hpp"
#include "test_stop.hpp"

namespace ebbtide::sources {
namespace {

struct Answer {
  Duration takes;
  Reading reading;
};

class Part final : public Source {
 public:
  Part(TestLoop& loop, Answer answer, std::vector<Duration>& asked)
      : loop_(loop), answer_(std::move(answer)), asked_(asked) {}

  void ask(Callback done) override {
    asked_.push_back(loop_.elapsed());
    pending_ = loop_.after(answer_.takes, [this, done] { done(answer_.reading); });
  }
  void cancel() override { pending_ = {}; }

 private:
  TestLoop& loop_;
  Answer answer_;
  std::vector<Duration>& asked_;
  sys::Ticket pending_;
};

/// One poll of two programs, `a` and `b`, which have a second between them.
struct Poll {
  Poll(const Answer& first, const Answer& second) {
    std::vector<std::unique_ptr<Source>> parts;
    parts.push_back(std::make_unique<Part>(loop, first, asked));
    parts.push_back(std::make_unique<Part>(loop, second, asked));
    sum.emplace(plan, loop, std::move(parts));
    sum->ask([this](const Reading& reading) { results.push_back(reading); });
  }

  void run_to(Duration time) {
    while (loop.elapsed() < time) loop.run_once(TestLoop::start + time);
  }

  TestLoop loop;
  Plan plan = TestStop::plan_of("drain --count-exec a --count-exec b");
  std::vector<Duration> asked;
  std::vector<Reading> results;
  std::optional<SumOfSources> sum;
};

TEST_CASE("a source is asked once the one before it has answered, and their counts add up") {
  Poll poll{{300ms, Count{2}}, {100ms, Count{3}}};
  poll.run_to(1min);
  CHECK(poll.asked == std::vector<Duration>{0s, 300ms});
  REQUIRE(poll.results.size() == 1);
  CHECK(value_of(poll.results[0]) == 5);
  CHECK(poll.sum->present_value() == "the number from a is 2, and the number from b is 3");
}

TEST_CASE("one unknown source makes the sum unknown, and the next is still asked") {
  Poll poll{{1ms, Error{"it failed"}}, {1ms, Count{0}}};
  poll.run_to(1min);
  CHECK(poll.asked.size() == 2);
  CHECK(fails_with(poll.results.at(0), "source 1, the number from a: it failed"));
}

TEST_CASE("the sources of a poll share its time limit") {
  Poll poll{{700ms, Count{0}}, {700ms, Count{0}}};
  poll.run_to(1min);
  REQUIRE(poll.results.size() == 1);
  CHECK(fails_with(poll.results[0], "source 2, the number from b: no answer within the 1s"));
}

TEST_CASE("a cancelled poll asks no further source, and gives no answer") {
  Poll poll{{300ms, Count{0}}, {100ms, Count{0}}};
  poll.run_to(100ms);
  GENERATE(true, false) ? poll.sum->cancel() : poll.sum->stay_disconnected();
  poll.run_to(1min);
  CHECK(poll.asked.size() == 1);
  CHECK(poll.results.empty());
}

}  // namespace
}  // namespace ebbtide::sources
