#include "catch.hpp"
#include "ebbtide/rehearse/kubelet.hpp"
#include "test_loop.hpp"

namespace ebbtide::rehearse {
namespace {

/// A stand-in for a container, which records when it is signalled.
class Story final : public Runtime {
 public:
  explicit Story(Method method) : run{method} {}

  void exits_at(Duration time) {
    loop.schedule(time, [this, time] { run.record_exit({time}, options); });
  }
  void hook_ends_at(Duration time) {
    loop.schedule(time, [this] { hook_runs_ = false; });
  }
  void stop() {
    const Kubelet kubelet{loop, options, run, [](std::string_view) {}};
    kubelet.stop(*this, options.as_hook ? CommandLine{"hook"} : CommandLine{});
  }

  void run_hook(CommandLine) override { hook_runs_ = true; }
  bool hook_runs() const override { return hook_runs_; }
  bool drops(Signal) const override { return has_no_handler; }
  void signal(Signal signal) override { sent[signal] = loop.elapsed(); }
  void kill() override { signal(SIGKILL); }

  TestLoop loop;
  RehearsalOptions options{.grace_period = 30s, .plain_sleep = 10s};
  Run run;
  bool has_no_handler = false;
  std::map<Signal, Duration> sent;

 private:
  bool hook_runs_ = false;
};

TEST_CASE("the bare run sends the image's stop signal at once, and ends with the server") {
  Story bare{Method::bare};
  bare.options.stop_signal = SIGQUIT;
  bare.exits_at(4s);
  bare.stop();
  CHECK(bare.sent.at(SIGQUIT) == 0s);
  CHECK(bare.sent.size() == 1);
  CHECK(bare.run.signalled == 0s);
  CHECK(bare.loop.elapsed() == 4s);
}

TEST_CASE("the sleep run's sleep comes out of the grace period") {
  Story sleep{Method::sleep};
  sleep.stop();
  CHECK(sleep.sent.at(SIGTERM) == 10s);
  CHECK(sleep.sent.at(SIGKILL) == 30s);
  CHECK(sleep.run.ending->time == 30s);
  CHECK(sleep.run.ending->status == 137);
  CHECK(sleep.run.ending->overdue);
  CHECK_FALSE(sleep.run.ending->ignored_signal);
}

TEST_CASE("a sleep or a hook that outlasts the grace period leaves the server two seconds") {
  Story slow{GENERATE(Method::sleep, Method::ebbtide)};
  slow.options.as_hook = slow.run.method == Method::ebbtide;
  slow.options.grace_period = 5s;
  slow.stop();
  CHECK(slow.sent.at(SIGTERM) == 5s);
  CHECK(slow.sent.at(SIGKILL) == 7s);
}

TEST_CASE("the stop signal follows the hook") {
  Story hooked{Method::ebbtide};
  hooked.options.as_hook = true;
  hooked.hook_ends_at(3s);

  SECTION("and is the server's first") {
    hooked.stop();
    CHECK(hooked.sent.at(SIGTERM) == 3s);
    CHECK(hooked.run.signalled == 3s);
  }
  SECTION("and a signal from the hook keeps its time") {
    hooked.loop.schedule(2s, [&] { hooked.run.signalled = 2s; });
    hooked.stop();
    CHECK(hooked.run.signalled == 2s);
  }
  SECTION("unless the server has exited") {
    hooked.exits_at(1s);
    hooked.stop();
    CHECK(hooked.sent.empty());
    CHECK_FALSE(hooked.run.signalled);
  }
}

TEST_CASE("KILL is blamed on a missing handler only where the server itself is PID 1") {
  Story bare{Method::bare};
  Story wrapped{Method::ebbtide};
  for (Story* const story : {&bare, &wrapped}) {
    story->has_no_handler = true;
    story->stop();
  }
  CHECK(bare.run.ending->ignored_signal);
  CHECK_FALSE(wrapped.run.ending->ignored_signal);
  CHECK_FALSE(wrapped.run.signalled);
}

}  // namespace
}  // namespace ebbtide::rehearse
