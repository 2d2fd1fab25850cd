// The event loop and what must never block it: the log's writer and helper programs.

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <memory>

#include "catch.hpp"
#include "ebbtide/base/sys/files.hpp"
#include "ebbtide/base/sys/loop.hpp"
#include "ebbtide/base/sys/non_blocking_writer.hpp"
#include "ebbtide/base/sys/program.hpp"
#include "results.hpp"

using namespace ebbtide;
using namespace ebbtide::sys;

namespace {

/// Runs `loop` until `done`. A loop that would wait for ever fails the test instead.
void run(Loop& loop, const std::function<bool()>& done) {
  const auto patience = loop.after(30s, [] { FAIL("the loop never finished"); });
  loop.run_until(done);
}

void run_for(Loop& loop, Duration duration) {
  bool over = false;
  const auto timer = loop.after(duration, [&] { over = true; });
  run(loop, [&] { return over; });
}

enum class Kind { pipe, socket };

/// Its writing end blocks, as a container's log does.
struct Channel {
  explicit Channel(Kind kind = Kind::pipe) {
    std::array<int, 2> ends{};
    REQUIRE((kind == Kind::pipe
                 ? ::pipe2(ends.data(), O_CLOEXEC)
                 : ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data())) == 0);
    reader = Fd{ends[0]};
    writer = Fd{ends[1]};
    ::fcntl(reader.get(), F_SETFL, O_NONBLOCK);
  }

  void put(std::string_view text) const { REQUIRE(write_all(writer.get(), text)); }

  std::string take() const {
    std::string text;
    std::array<char, 4096> buffer;
    for (ssize_t size = 0; (size = ::read(reader.get(), buffer.data(), buffer.size())) > 0;) {
      text.append(buffer.data(), static_cast<std::size_t>(size));
    }
    return text;
  }

  Fd reader;
  Fd writer;
};

struct Programs {
  Result<std::string> result_of(const CommandLine& command,
                                const ProgramOptions& options = {.capture = 100}) {
    std::optional<Result<std::string>> result;
    const ProgramRun program{loop, reaper, command, options, [&](auto given) { result = given; }};
    CHECK_FALSE(result);
    run(loop, [&] { return result.has_value(); });
    return result.value();
  }

  /// A shell and its child, which both hold `witness` open until they die.
  CommandLine sleepers() {
    inherited = Fd{::dup(witness.writer.get())};
    witness.writer = {};
    return {"sh", "-c", "sleep 60 & echo >/dev/fd/" + std::to_string(inherited.get()) + "; wait"};
  }

  void wait_for_witness(short event) {
    inherited = {};
    bool seen = false;
    const auto watch =
        loop.watch(witness.reader.get(), event, [&](short events) { seen = events & event; });
    run(loop, [&] { return seen; });
  }

  Loop loop;
  Reaper reaper{loop};
  Channel witness;
  Fd inherited;
};

}  // namespace

TEST_CASE("a timer fires once, and not early") {
  Loop loop;
  const auto due = now() + 20ms;
  std::vector<Instant> fired;
  const auto timer = loop.at(due, [&] { fired.push_back(now()); });
  run_for(loop, 40ms);
  REQUIRE(fired.size() == 1);
  CHECK(fired.front() >= due);
}

TEST_CASE("dropping or replacing a ticket cancels its timer") {
  Loop loop;
  std::string fired;
  auto dropped = loop.after(0s, [&] { fired += "dropped "; });
  auto replaced = loop.after(0s, [&] { fired += "replaced "; });
  dropped = {};
  replaced = loop.after(0s, [&] { fired += "kept"; });
  run_for(loop, 1ms);
  CHECK(fired == "kept");
}

TEST_CASE("a callback can cancel itself and a watch that is ready too") {
  Loop loop;
  const Channel channel;
  channel.put("x");
  int calls = 0;
  std::array<Ticket, 2> watches;
  for (auto& watch : watches) {
    watch = loop.watch(channel.reader.get(), POLLIN, [&](short) {
      watches = {};
      ++calls;
    });
  }
  run_for(loop, 1ms);
  CHECK(calls == 1);
}

TEST_CASE("a timer that renews itself starves neither signals nor descriptors") {
  Loop loop;
  Ticket timer;
  const std::function<void()> renew = [&] { timer = loop.at({}, renew); };
  renew();
  const Channel channel;
  bool signalled = false;
  bool writable = false;
  const auto handler = loop.on_signals({SIGUSR1}, [&](const Delivery&) { signalled = true; });
  const auto watch = loop.watch(channel.writer.get(), POLLOUT, [&](short) { writable = true; });
  ::raise(SIGUSR1);
  run(loop, [&] { return signalled && writable; });
}

TEST_CASE("a signal that keeps coming starves no timer") {
  Loop loop;
  const Channel idle;
  const bool watching = GENERATE(false, true);
  const auto watch = watching ? loop.watch(idle.reader.get(), POLLIN, [](short) {}) : Ticket{};
  int deliveries = 0;
  const auto handler = loop.on_signals({SIGUSR1}, [&](const Delivery&) {
    ++deliveries;
    ::raise(SIGUSR1);
  });
  ::raise(SIGUSR1);
  run_for(loop, 5ms);
  CHECK(deliveries > 0);
  CHECK(take_signal({SIGUSR1}, 0s));
}

TEST_CASE("a signal reaches only the handlers that asked for it") {
  constexpr Signal realtime = 40;
  Loop loop;
  std::vector<Signal> first;
  std::vector<Signal> second;
  const auto one =
      loop.on_signals({SIGUSR2}, [&](const Delivery& got) { first.push_back(got.signal); });
  const auto both = loop.on_signals({SIGUSR2, realtime},
                                    [&](const Delivery& got) { second.push_back(got.signal); });
  for (const Signal signal : {SIGUSR2, realtime, realtime}) ::raise(signal);
  run(loop, [&] { return second.size() == 3; });
  CHECK(first == std::vector{SIGUSR2});
  CHECK(second == std::vector{SIGUSR2, realtime, realtime});
}

TEST_CASE("the loop runs on after a callback has thrown") {
  Loop loop;
  bool fired = false;
  const auto failing = loop.after(0s, [] { throw std::bad_alloc{}; });
  const auto next = loop.after(0s, [&] { fired = true; });
  CHECK_THROWS_AS(run(loop, [&] { return fired; }), std::bad_alloc);
  run(loop, [&] { return fired; });
}

TEST_CASE("a full log blocks nobody, keeps its flags, and still gets the last line") {
  const Channel log{GENERATE(Kind::pipe, Kind::socket)};
  const int flags = ::fcntl(log.writer.get(), F_GETFL);
  const std::string line = std::string(999, 'x') + "\n";
  constexpr std::size_t lines = 2000;
  NonBlockingWriter writer{log.writer.get()};
  for (std::size_t i = 0; i < lines; ++i) writer.write(line);
  writer.write("summary\n");
  writer.flush(1ms);
  CHECK(::fcntl(log.writer.get(), F_GETFL) == flags);

  auto text = log.take();
  writer.flush(30s);
  text += log.take();
  CHECK(text.ends_with("x\nsummary\n"));
  CHECK(text.size() < lines * line.size());
  CHECK(text.size() % line.size() == std::string_view{"summary\n"}.size());
}

TEST_CASE("a log without a reader raises a PIPE that is known to be our own") {
  Channel log;
  log.reader = {};
  block({SIGPIPE});
  NonBlockingWriter writer{log.writer.get()};
  writer.write("line\n");
  writer.flush(30s);
  CHECK(take_signal({SIGPIPE}, 0s).value().self_inflicted);
  unblock({SIGPIPE});
}

TEST_CASE_METHOD(Programs, "a program gets its words and variables as they are") {
  CHECK(value_of(result_of({"echo", "$HOME; *"})) == "$HOME; *\n");
  CHECK(value_of(result_of({"printenv", "PATH"}, {.capture = 100, .environment = {"PATH=x"}})) ==
        "x\n");
  CHECK(value_of(result_of({"cat"})).empty());
}

TEST_CASE_METHOD(Programs, "a program starts with no signal blocked or ignored") {
  set_disposition(SIGURG, Disposition::ignored);
  const auto status = result_of({"grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"});
  set_disposition(SIGURG, Disposition::standard);
  CHECK(value_of(status) == "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n");
}

TEST_CASE_METHOD(Programs, "a program that fails is named, with the cause") {
  CHECK(fails_with(result_of({"sh", "-c", "echo 0; exit 3"}), "sh exited with status 3"));
  CHECK(fails_with(result_of({"sh", "-c", "kill -KILL $$"}), "sh was killed by KILL"));
  CHECK(fails_with(result_of({"no-such-program"}), "cannot start no-such-program: No such file"));
  CHECK(fails_with(result_of({"/dev/null"}), "Permission denied"));
  CHECK(fails_with(result_of({"yes"}), "yes printed more than 100 bytes"));
}

TEST_CASE_METHOD(Programs, "a program is done when it exits, though a daemon holds its output") {
  const auto daemon = value_of(result_of({"sh", "-c", "sleep 60 & echo $!"}));
  CHECK(::kill(parse_integer<pid_t>(trim(daemon)).value(), SIGKILL) == 0);
}

TEST_CASE_METHOD(Programs, "a time-out kills a program with its children") {
  CHECK(fails_with(result_of(sleepers(), {.timeout = 100ms}), "sh timed out after 100ms"));
  wait_for_witness(POLLHUP);
}

TEST_CASE_METHOD(Programs, "a program that is dropped is killed, and reports nothing") {
  {
    const ProgramRun program{loop, reaper, sleepers(), {}, [](auto) { FAIL("it reported"); }};
    wait_for_witness(POLLIN);
  }
  wait_for_witness(POLLHUP);
}

TEST_CASE_METHOD(Programs, "a program's callback may destroy it") {
  const auto command = GENERATE(CommandLine{"true"}, CommandLine{"yes"}, CommandLine{"/"});
  std::unique_ptr<ProgramRun> program;
  program = std::make_unique<ProgramRun>(loop, reaper, command, ProgramOptions{.capture = 10},
                                         [&](auto) { program.reset(); });
  run(loop, [&] { return !program; });
}
