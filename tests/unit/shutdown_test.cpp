// Stories of who gets which signal under `run`, and when.

#include "ebbtide/stop/init/shutdown.hpp"

#include <fmt/format.h>

#include "catch.hpp"
#include "programs.hpp"

namespace ebbtide::init {
namespace {

using namespace recognition;
using Programs = std::vector<Program>;

constexpr pid_t child = 1;

sys::WaitStatus exited_with(int code) { return sys::WaitStatus{code << 8}; }
sys::WaitStatus killed_by(Signal signal) { return sys::WaitStatus{signal}; }

/// A Shutdown on a hand-moved clock, whose child has the PID 1. Steps return what was done, such as
/// `1:TERM 2:QUIT`, in which `g1` is the child's group and `!` is a warning.
struct Story {
  Story() { shutdown.started(child); }

  bool forwards(Signal signal) { return shutdown.receive(now, {signal}); }

  std::string step(SignalStep step, std::optional<Signal> signal = std::nullopt) {
    return describe(
        shutdown.take_step(now, step, signal.value_or(shutdown.method().signal), family()));
  }
  std::string stop() {
    REQUIRE_FALSE(forwards(SIGTERM));
    return step(SignalStep::stop);
  }

  /// The process `pid` is reaped, and `left` is what still runs.
  std::string end(pid_t pid, sys::WaitStatus status, Programs left) {
    programs = std::move(left);
    shutdown.ended(pid, status);
    shutdown.reaped(!programs.empty());
    return until(now - Instant{});
  }

  /// Moves the clock, and advances at every wake on the way.
  std::string until(Duration time) {
    std::string done;
    while (shutdown.next_wake() <= Instant{time}) {
      now = std::max(now, shutdown.next_wake());
      const auto more =
          describe(shutdown.advance(now, shutdown.needs_family() ? family() : Family{}));
      done += done.empty() || more.empty() ? more : " " + more;
    }
    now = Instant{time};
    return done;
  }

  Family family() const {
    if (!has_proc) return {};
    Family family{.is_visible = true, .has_children = !programs.empty()};
    for (const auto& program : programs) {
      if (shutdown.needs_tree(program.process)) family.programs.push_back(program);
      list(program, family.descendants);
    }
    return family;
  }

  static void list(const Program& program, sys::ProcessTable& table) {
    table.push_back(program.process);
    table.back().group = child;
    for (const auto& below : program.children) list(below, table);
  }

  static std::string describe(Shutdown::Instructions actions) {
    std::vector<std::string> parts;
    for (const auto& [process, signal, to_group, warning] : actions) {
      const bool is_group = to_group || process.pid < 0;
      parts.push_back(signal == no_signal
                          ? "!"
                          : fmt::format("{}{}:{}", is_group ? "g" : "", std::abs(process.pid),
                                        signal_name(signal)));
    }
    return join(parts, " ");
  }

  InitOptions options{.command = {"shop"}, .signals = {.stop_on = {SIGTERM, SIGINT}}};
  Timing timing{.sleep = 10s, .safe_sleep = 10s, .max_delay = 15s};
  Shutdown shutdown{options, timing};
  Instant now;
  Programs programs{running(child, "shop")};
  bool has_proc = true;
};

TEST_CASE_METHOD(Story, "an idle wrapper never wakes, and ends with its child's status") {
  CHECK(shutdown.next_wake() == Instant::max());
  CHECK(end(7, exited_with(0), programs).empty());
  CHECK(shutdown.next_wake() == Instant::max());
  CHECK(end(child, exited_with(3), {}).empty());
  CHECK(shutdown.finished());
  CHECK(shutdown.exit_status() == 3);
}

TEST_CASE_METHOD(Story, "the first request begins the stop, and only a second INT hurries it") {
  CHECK(forwards(SIGHUP));
  CHECK_FALSE(shutdown.requested_at());
  CHECK_FALSE(forwards(SIGTERM));
  until(1s);
  CHECK_FALSE(forwards(SIGTERM));
  CHECK_FALSE(forwards(SIGINT));
  CHECK_FALSE(shutdown.take_hurry());
  CHECK_FALSE(forwards(SIGINT));
  CHECK(shutdown.take_hurry());
  CHECK_FALSE(shutdown.take_hurry());
  CHECK(forwards(SIGHUP));
  CHECK(shutdown.requested_at() == Instant{0s});
  CHECK(until(60s).empty());
  CHECK(step(SignalStep::stop) == "1:TERM");
}

TEST_CASE_METHOD(Story, "the stop signal is forwarded before a drain, but not during one") {
  options.signals.signal = SIGUSR1;
  CHECK(forwards(SIGUSR1));
  CHECK(stop() == "1:USR1");
  CHECK_FALSE(forwards(SIGUSR1));
}

TEST_CASE_METHOD(Story, "a server's own signal stops other programs with TERM") {
  shutdown.add_stop_request(SIGWINCH);
  CHECK_FALSE(shutdown.receive(now, {.signal = SIGWINCH, .from_terminal = true}));
  CHECK_FALSE(shutdown.requested_at());
  CHECK_FALSE(forwards(SIGWINCH));
  CHECK(step(SignalStep::stop) == "1:TERM");
}

TEST_CASE_METHOD(Story, "our own PIPE, and a request after the child's exit, are dropped") {
  CHECK_FALSE(shutdown.receive(now, {.signal = SIGPIPE, .self_inflicted = true}));
  end(child, exited_with(1), {running(2, "shop")});
  CHECK_FALSE(forwards(SIGTERM));
  CHECK_FALSE(shutdown.requested_at());
}

TEST_CASE_METHOD(Story, "a server that outlives its shell is awaited, and gets no second signal") {
  programs = {running(child, "sh", {running(2, "shop")})};
  CHECK(stop() == "1:TERM 2:TERM");
  CHECK(end(child, killed_by(SIGTERM), {running(2, "shop")}).empty());
  CHECK(until(27s).empty());
  CHECK_FALSE(shutdown.finished());
  CHECK(until(28s) == "!");
  CHECK(shutdown.finished());
  CHECK(shutdown.exit_status() == 143);
}

TEST_CASE_METHOD(Story, "a server whose script may have signalled it is signalled late") {
  programs = {trapping_term(running(child, "sh", {running(2, "shop")}))};
  CHECK(stop() == "1:TERM");
  // At the deadline, but with half of the exit time-out before it.
  const auto [exit, signal] = GENERATE(std::pair{3s, 20s}, std::pair{19s, 23s});
  until(exit);
  CHECK(end(child, exited_with(0), {running(2, "shop")}) == "!");
  CHECK(until(signal - 1ms).empty());
  CHECK(until(signal) == "2:TERM");
}

TEST_CASE_METHOD(Story, "bash with an EXIT trap shows by its end whether it had a TERM trap") {
  programs = {trapping_exit(running(child, "bash", {in_background(running(2, "shop"))}))};
  SECTION("it runs on, or exits") {
    CHECK(stop() == "1:TERM");
    CHECK(until(21s).empty());
    CHECK(end(child, exited_with(143), {running(2, "shop")}) == "!");
  }
  SECTION("it dies of the signal") {
    CHECK(stop() == "1:TERM");
    CHECK(end(child, killed_by(SIGTERM), {running(2, "shop")}) == "2:TERM");
  }
  SECTION("a launcher reports its death") {
    programs.front().process.pid = 3;
    programs = {running(child, "tini", programs)};
    CHECK(stop() == "3:TERM");
    CHECK(end(child, exited_with(143), {running(2, "shop")}) == "2:TERM");
  }
}

TEST_CASE_METHOD(Story, "a launcher is signalled only if its command may not be") {
  programs = {running(child, "sudo", {running(2, "shop")})};
  CHECK(stop() == "2:TERM");
  CHECK(until(1s).empty());
  shutdown.denied();
  CHECK(until(1s) == "1:TERM");
  shutdown.denied();
  CHECK(until(60s).empty());
}

TEST_CASE_METHOD(Story, "a launcher's next command is signalled at the deadline") {
  programs = {running(child, "npm", {running(2, "migrate")})};
  CHECK(stop() == "2:TERM");
  programs = {running(child, "npm", {running(3, "shop")})};
  CHECK(until(19s).empty());
  CHECK(until(20s) == "3:TERM");
}

TEST_CASE_METHOD(Story, "what runs behind a proxy is signalled when that has exited, or late") {
  programs = {running(child, "sh", {running(2, "php-fpm"), running(3, "nginx")})};
  forwards(SIGTERM);
  shutdown.use({.signal = SIGQUIT, .proxies_first = true});
  CHECK(step(SignalStep::stop) == "3:QUIT");
  CHECK(until(5s).empty());
  const bool exits = GENERATE(true, false);
  if (exits) programs.front().children.pop_back();
  CHECK(until(exits ? 5100ms : 20s) == "1:QUIT 2:QUIT");
  CHECK(until(60s).empty());
}

TEST_CASE_METHOD(Story, "only the server that needs it gets the deadline's signal") {
  programs = {running(child, "sh", {running(2, "postgres"), running(3, "shop")})};
  forwards(SIGTERM);
  shutdown.use({.per_server = true});
  SECTION("after TERM") {
    CHECK(step(SignalStep::stop) == "1:TERM 2:TERM 3:TERM");
    until(20s);
    CHECK(step(SignalStep::deadline, SIGINT) == "2:INT");
  }
  SECTION("in place of TERM, if the deadline has come") {
    until(20s);
    CHECK(step(SignalStep::stop, SIGINT) == "1:TERM 2:INT 3:TERM");
    CHECK(step(SignalStep::deadline, SIGINT).empty());
  }
}

TEST_CASE_METHOD(Story, "a late stop keeps a proxy's own signal, unless the drain swaps it") {
  programs = {running(child, "nginx")};
  forwards(SIGTERM);
  shutdown.use({.signal = SIGQUIT, .plain = SIGTERM, .per_server = GENERATE(false, true)});
  until(20s);
  SECTION("kept") {
    CHECK(step(SignalStep::stop) == "1:QUIT");
    CHECK(step(SignalStep::deadline, SIGTERM) == "1:TERM");
  }
  SECTION("swapped") { CHECK(step(SignalStep::stop, SIGTERM) == "1:TERM"); }
}

TEST_CASE_METHOD(Story, "the notify signal skips wrappers, and the final one comes once") {
  options.final_signal = SIGKILL;
  programs = {running(child, "sh", {running(2, "shop", {running(3, "shop")})})};
  CHECK(step(SignalStep::notify, SIGTSTP) == "2:TSTP");
  CHECK(stop() == "1:TERM 2:TERM");
  CHECK(step(SignalStep::final) == "1:KILL 2:KILL 3:KILL");
  CHECK(step(SignalStep::final).empty());
}

TEST_CASE_METHOD(Story, "a member of a signalled group is not signalled again as a leftover") {
  options.group = true;
  programs = {running(child, "sh", {running(2, "shop")})};
  CHECK(stop() == "g1:TERM");
  CHECK(end(child, killed_by(SIGTERM), {running(2, "shop")}).empty());
}

TEST_CASE_METHOD(Story, "a process that has reused a signalled PID gets its own signal") {
  programs = {running(child, "sh", {running(2, "shop")})};
  stop();
  auto heir = running(2, "shop");
  ++heir.process.start;
  CHECK(end(child, exited_with(0), {heir}) == "2:TERM");
}

TEST_CASE_METHOD(Story, "outside a drain, leftovers get TERM and the exit time-out") {
  options.signals.signal = SIGQUIT;
  options.final_signal = SIGKILL;
  until(100s);
  CHECK(end(child, exited_with(0), {running(2, "shop")}) == "! 2:TERM");
  CHECK(until(108s) == "! 2:KILL");
  CHECK_FALSE(shutdown.finished());
  until(109s);
  CHECK(shutdown.finished());
}

TEST_CASE_METHOD(Story, "a known server that moves to the background becomes the child") {
  options.command = {"nginx"};
  CHECK(end(child, exited_with(0), {running(2, "nginx")}) == "!");
  CHECK(shutdown.child() == 2);
  CHECK(shutdown.next_wake() == Instant::max());
  CHECK(stop() == "2:TERM");
}

TEST_CASE_METHOD(Story, "without /proc, the leftovers are the child's process group") {
  has_proc = false;
  CHECK(stop() == "1:TERM");
  CHECK(end(child, killed_by(SIGTERM), {running(2, "shop")}) == "g1:TERM");
  CHECK(end(3, killed_by(SIGTERM), {running(2, "shop")}).empty());
}

TEST_CASE_METHOD(Story, "when the drain is lost, its steps follow the clock") {
  options.final_signal = SIGKILL;
  forwards(SIGTERM);
  SECTION("before the stop signal") {
    shutdown.lose_drain();
    CHECK(until(10s - 1ms).empty());
    CHECK(until(10s) == "1:TERM");
  }
  SECTION("after it") {
    CHECK(step(SignalStep::stop) == "1:TERM");
    shutdown.lose_drain();
  }
  CHECK_FALSE(shutdown.needs_family());
  CHECK(until(28s - 1ms).empty());
  CHECK(until(28s) == "1:KILL");
  CHECK(shutdown.next_wake() == Instant::max());
}

}  // namespace
}  // namespace ebbtide::init
