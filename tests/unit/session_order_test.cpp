// The order in which the injected containers of one pod are signalled.

#include <fmt/format.h>

#include "catch.hpp"
#include "test_stop.hpp"

namespace ebbtide {
namespace {

struct Pod {
  TestStop container(int old_sleep, std::string_view more = "") const {
    return TestStop{fmt::format("run --fact containers=2 --fact added-grace=22 "
                                "--fact old-sleep={} {}",
                                old_sleep, more),
                    TestStop::Where::pod, shared};
  }

  std::shared_ptr<TestPod> shared = std::make_shared<TestPod>();
};

void run_both(TestStop& one, TestStop& other, Duration other_begins = 0s) {
  other.begin(other_begins);
  one.run();
  other.run();
}

TEST_CASE("containers that slept equally long still stop together") {
  const auto late_start = GENERATE(0ms, 1500ms);
  const Pod pod;
  auto proxy = pod.container(3, GENERATE("", "--preset worker", "--fact ebbtide/sleep=0"));
  auto app = pod.container(3);
  app.server.requests({.when = -1s}, 50ms, 7s);
  run_both(proxy, app, late_start);
  CHECK(proxy.signalled_at() > 7s);
  CHECK(app.signalled_at() < 8200ms);
  CHECK(proxy.signalled_at() < 8200ms);
}

TEST_CASE("a container holds those that slept as long while a request may only look answered") {
  const Pod pod;
  auto proxy = pod.container(10, "--fact ebbtide/sleep=3s");
  auto app = pod.container(10, "--fact ebbtide/sleep=3s");
  app.server.on_wire(-1s, 1,
                     [](auto& wire) { wire.ask(-2s).answer(-2s).ask(-1100ms).answer(-1s); });
  run_both(proxy, app);
  CHECK(proxy.signalled_at() >= 10s);
  CHECK(proxy.signalled_at() < 10200ms);
}

TEST_CASE("a container that is still announcing holds those that slept as long") {
  const Pod pod;
  auto proxy = pod.container(3);
  auto app = pod.container(3, "--notify-exec flush");
  app.call_result = [](const Call&) { return std::pair{Duration{8s}, Status{Done{}}}; };
  run_both(proxy, app);
  CHECK(proxy.signalled_at() >= 8s);
}

TEST_CASE("a container that slept longer outlives the other by as much") {
  const auto late_start = GENERATE(0ms, 1500ms);
  const Pod pod;
  auto sidecar = pod.container(5, GENERATE("", "--fact ebbtide/sleep=0 --preset worker"));
  auto app = pod.container(2);
  app.server.requests({.when = -1s}, 50ms, 7s);
  run_both(sidecar, app, late_start);
  CHECK(sidecar.signalled_at() >= app.signalled_at().value() + 3s);
  CHECK(sidecar.signalled_at() < app.signalled_at().value() + 3200ms);
}

TEST_CASE("it also outlives a worker that had no sleep") {
  const Pod pod;
  auto sidecar = pod.container(5, "--fact ebbtide/sleep=1s");
  auto worker = pod.container(0, "--preset worker");
  run_both(sidecar, worker, 1s);
  CHECK(sidecar.signalled_at() >= worker.signalled_at().value() + 5s);
}

TEST_CASE("a worker that is alone in its pod waits for nobody") {
  TestStop worker{"run --fact containers=1 --preset worker"};
  worker.run();
  CHECK(worker.signalled_at() == 0s);
}

}  // namespace
}  // namespace ebbtide
