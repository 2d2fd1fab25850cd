// Whole runs of `stops watch` on a clock that jumps, and what a gate makes of their lines.

#include "ebbtide/cluster/stops/watcher.hpp"

#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "api_stand_in.hpp"
#include "catch.hpp"
#include "ebbtide/base/core/exit.hpp"
#include "ebbtide/cluster/stops/ledger.hpp"
#include "ebbtide/cluster/stops/log_reader.hpp"

namespace ebbtide::stops {
namespace {

using Call = ApiStandIn::Call;
using Fault = ApiStandIn::Fault;
using MaybeFault = std::optional<Fault>;
using Strings = std::vector<std::string>;

constexpr const char* clean = "verdict clean: the server exited 3.0s after the stop request";

std::vector<WatchLine> parse(const Strings& texts) {
  std::vector<WatchLine> lines;
  LogReader reader{[&](const WatchLine& line) { lines.push_back(line); }};
  for (const auto& text : texts) reader.feed(text + "\n");
  REQUIRE(reader.unreadable() == 0);
  return lines;
}

/// The names of the pods that stopped, each with its result.
Strings stops_in(const std::vector<WatchLine>& lines) {
  Strings stops;
  for (const auto& line : lines) {
    if (line.stop)
      stops.push_back(line.stop->pod + " " + std::string{to_string(line.stop->result)});
  }
  std::ranges::sort(stops);
  return stops;
}

auto count(const std::vector<WatchLine>& lines, LineKind kind) {
  return std::ranges::count(lines, kind, &WatchLine::kind);
}

struct Folder {
  std::string path = std::filesystem::temp_directory_path() / "ebbtide-record-XXXXXX";

  Folder() { REQUIRE(::mkdtemp(path.data()) != nullptr); }
  Folder(Folder&&) = delete;
  ~Folder() { std::filesystem::remove_all(path); }

  std::vector<WatchLine> lines() const {
    return parse(texts_of(files_in(path), [](auto& file) { return *sys::read_file(file); }));
  }
};

/// Stands in for a full disk: no file of this process can grow beyond `size`.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t size) {
    ::getrlimit(RLIMIT_FSIZE, &usual_);
    const rlimit lower{size, usual_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &lower);
  }
  FileSizeLimit(FileSizeLimit&&) = delete;
  ~FileSizeLimit() {
    ::setrlimit(RLIMIT_FSIZE, &usual_);
    (void)std::signal(SIGXFSZ, handler_);
  }

 private:
  rlimit usual_{};
  void (*handler_)(int) = std::signal(SIGXFSZ, SIG_IGN);
};

/// Stands for a KILL, after which a watcher writes nothing more.
struct Crash {};

struct WatchStory : ClusterStory {
  Strings printed;

  void stop_cleanly_at(Duration time, const std::string& name) {
    at(time, [=, this] {
      run_pod(name);
      begin_stop(name);
      end_pod(name, 0, clean);
    });
  }

  void fail_between(Duration from, Duration to, const Fault& fault) {
    at(from, [=, this] {
      server.fault = [=](const Call& call) { return call.time < to ? fault : MaybeFault{}; };
      server.cut_watches();
    });
  }

  /// Runs a watcher until TERM, or a crash, at `end`.
  void watch(Duration end, const Folder* folder = nullptr, bool crashes = false,
             std::size_t file_size = Record::usual_file_size) {
    report::Log log;
    kube::BlockingRunner runner{loop, {}};
    kube::Api api{runner, server.transport(), {.namespace_name = "shop"}, [](const Status&) {}};
    const auto ending = loop.at(TestLoop::start + end, [&] {
      if (crashes) throw Crash{};
      runner.interrupt(SIGTERM);
    });
    std::optional<Record> record;
    try {
      watch_stops(api,
                  {.namespace_name = "shop",
                   .record = folder != nullptr ? &record.emplace(folder->path, file_size) : nullptr,
                   .print = [&](std::string_view line) { printed.emplace_back(line); }},
                  log);
    } catch (const Crash&) {
      REQUIRE(crashes);
    }
  }

  /// Why a gate that runs now fails on these lines, or `passes`.
  std::string gate(const std::vector<WatchLine>& lines, std::optional<Duration> since = {}) const {
    ReportScope scope{.until = wall_time() - 90s};
    if (since) scope.since = TestLoop::first_day + std::chrono::floor<std::chrono::seconds>(*since);
    Ledger ledger{scope, {{"killed", "lost", "unverified"}}};
    for (const auto& line : lines) ledger.add(line);
    ledger.finish();
    return ledger.failure().value_or("passes");
  }
};

constexpr const char* incomplete = "unverified: the record of stops is not complete";

TEST_CASE("a month of watching, with an outage every day, has each stop once and no gap") {
  WatchStory story;
  Strings expected;
  for (int day = 0; day < 30; ++day) {
    const Duration noon = day * 24h + 12h;
    story.fail_between(noon, noon + 3min, day % 2 == 0 ? Fault{503} : Fault{});
    for (const auto time : {noon - 1h, noon + 1min}) {
      const auto name = fmt::format("web-{:05}", time / 1min);
      story.stop_cleanly_at(time, name);
      expected.push_back(name + " clean");
    }
  }
  story.watch(30 * 24h);
  const auto is_heartbeat = [](const std::string& text) { return contains(text, "heartbeat"); };
  CHECK(std::erase_if(story.printed, is_heartbeat) > 29 * 24 * 60);
  const auto lines = parse(story.printed);
  CHECK(stops_in(lines) == expected);
  CHECK(count(lines, LineKind::pause) == 30);
  CHECK(story.server.times_of("list", "pods").size() == 1);
  CHECK(story.gate(lines) == "passes");
}

TEST_CASE("the gate fails on a log that lacks its head, any line, or its end") {
  WatchStory story;
  for (const auto* const name : {"a", "b", "c"}) story.stop_cleanly_at(70s, name);
  story.watch(10min, nullptr, true);
  const auto whole = parse(story.printed);
  CHECK(story.gate(whole, 65s) == "passes");
  CHECK(story.gate({whole.rbegin(), whole.rend()}, 65s) == "passes");

  const auto first_stop = std::ranges::find(whole, LineKind::stop, &WatchLine::kind);
  CHECK(story.gate({first_stop + 1, whole.end()}, 65s) == incomplete);
  CHECK(story.gate({whole.begin(), first_stop + 2}, 65s) == incomplete);
  for (int missing = 0; missing < 3; ++missing) {
    auto lines = whole;
    lines.erase(lines.begin() + (first_stop - whole.begin()) + missing);
    CHECK(story.gate(lines, 65s) == incomplete);
  }
  // A heartbeat from before --since vouches for the head that has been rotated away.
  CHECK(story.gate({whole.begin() + 1, whole.end()}, 65s) == "passes");
  CHECK(story.gate({whole.begin() + 1, whole.end()}) == incomplete);
}

TEST_CASE("the gate fails while the watcher cannot reach the API server") {
  WatchStory story;
  story.stop_cleanly_at(5s, "a");
  story.fail_between(6s, 1h, {503});
  story.watch(8s, nullptr, true);
  CHECK(story.gate(parse(story.printed), 2s) == incomplete);
}

TEST_CASE("a second watcher covers the time that the first one missed") {
  WatchStory story;
  story.stop_cleanly_at(30s, "a");
  story.watch(5min);
  story.loop.run_to(6min);
  story.watch(20min);
  auto lines = parse(story.printed);
  CHECK(story.gate(lines) == incomplete);
  const auto first_day = kube::Timestamp{TestLoop::first_day};
  lines.push_back({LineKind::start, first_day + 4min, "other", 1, {}, "shop"});
  lines.push_back({LineKind::end, first_day + 7min, "other", 2, {}, "shop"});
  CHECK(story.gate(lines) == "passes");
}

TEST_CASE("when every watch expires, the lists come at growing intervals") {
  WatchStory story;
  story.at(10s, [&] {
    story.server.fault = [](const Call& call) {
      return call.verb == "watch" && call.time < 10min ? Fault{410} : MaybeFault{};
    };
    story.server.cut_watches();
  });
  story.stop_cleanly_at(12min, "later");
  story.watch(13min);
  const auto lists = story.server.times_of("list", "pods");
  CHECK(std::ranges::count_if(lists, [](auto time) { return time > 10s && time < 25s; }) <= 5);
  CHECK(lists.size() < 30);
  const auto lines = parse(story.printed);
  CHECK(count(lines, LineKind::gap) == std::ssize(lists) - 1);
  CHECK(stops_in(lines) == Strings{"later clean"});
}

TEST_CASE("no reply of a gateway ends a watcher that has started") {
  const auto fault = GENERATE(Fault{400}, Fault{302}, Fault{404}, Fault{409}, Fault{401},
                              Fault{200, "<html>"}, Fault{200, "{}"}, Fault{204});
  WatchStory story;
  story.fail_between(10s, 5min, fault);
  story.stop_cleanly_at(6min, "later");
  story.watch(7min);
  CHECK(stops_in(parse(story.printed)) == Strings{"later clean"});
  CHECK(story.server.calls.size() < 200);
}

TEST_CASE("a watcher resumes from its record, with no stop lost or doubled") {
  const bool crashes = GENERATE(false, true);
  WatchStory story;
  const Folder folder;
  for (const auto* const name : {"job", "draining", "kept", "crashing"}) story.run_pod(name);
  story.at(1s, [&] { story.report_exit("job"); });
  story.stop_cleanly_at(199s, "just-before");
  story.at(199s, [&] { story.begin_stop("draining"); });
  story.watch(199500ms, &folder, crashes);

  story.at(210s, [&] {
    story.kill_pod("draining");
    story.begin_stop("kept");
    story.report_exit("kept", 0, clean);
    story.server.erase("pods", "job");
    story.restart_container("crashing");
  });
  story.at(220s, [&] { story.restart_container("crashing"); });
  story.stop_cleanly_at(225s, "meanwhile");
  story.loop.run_to(230s);
  story.stop_cleanly_at(240s, "after");
  story.watch(250s, &folder);

  const auto lines = folder.lines();
  CHECK(stops_in(lines) == Strings{"after clean", "crashing error", "crashing error",
                                   "draining killed", "job clean", "just-before clean",
                                   "kept clean", "meanwhile clean"});
  Coverage coverage{{}};
  for (const auto& line : lines) coverage.add(line);
  CHECK(coverage.gaps().empty());
}

TEST_CASE("a container's restart is recorded if it comes while the watcher waits for its list") {
  WatchStory story;
  const Folder folder;
  story.run_pod("crashing");
  story.watch(10s, &folder);
  story.fail_between(11s, 2min, {503});
  story.at(1min, [&] { story.restart_container("crashing"); });
  story.loop.run_to(12s);
  story.watch(4min, &folder);
  CHECK(stops_in(folder.lines()) == Strings{"crashing error"});
}

TEST_CASE("the stops that come while the disk is full are recorded once it has room") {
  const bool is_restarted = GENERATE(false, true);
  WatchStory story;
  const Folder folder;
  std::optional<FileSizeLimit> full;
  story.at(5s, [&] { full.emplace(500); });
  story.stop_cleanly_at(10s, "a");
  story.stop_cleanly_at(20s, "b");
  story.at(40s, [&] { full.reset(); });
  if (is_restarted) {
    story.watch(30s, &folder, true);
    story.loop.run_to(41s);
  }
  story.watch(1min, &folder);
  CHECK(stops_in(folder.lines()) == Strings{"a clean", "b clean"});
  CHECK(story.gate(folder.lines()) == "passes");
}

TEST_CASE("a watcher that was away for too long records a gap") {
  WatchStory story;
  const Folder folder;
  story.stop_cleanly_at(5s, "before");
  story.watch(10s, &folder);
  story.stop_cleanly_at(20s, "missed");
  story.loop.run_to(1h);
  story.server.forget_events();
  story.watch(1h + 10s, &folder);
  Coverage coverage{{}};
  for (const auto& line : folder.lines()) coverage.add(line);
  CHECK(coverage.gaps() == Strings{"from 2027-01-01T00:00:10Z to 2027-01-01T01:00:00Z"});
}

TEST_CASE("a record is bounded, and survives a line that a crash has cut off") {
  WatchStory story;
  const Folder folder;
  for (int i = 1; i <= 100; ++i) story.stop_cleanly_at(i * 100ms, fmt::format("web-{}", i));
  story.watch(11s, &folder, false, 100);
  const auto files = files_in(folder.path);
  CHECK(files.size() == Record::most_files + 1);
  std::ofstream{files.back(), std::ios::app} << R"({"kind":"ebbtide.stop","ver)";
  story.watch(20s, &folder, true);
  CHECK(story.gate(folder.lines(), 8s) == "passes");
  CHECK(story.gate(folder.lines(), 1s) == incomplete);
}

TEST_CASE("a watcher waits while another has the record") {
  WatchStory story;
  const Folder folder;
  std::optional<Record> other{folder.path};
  REQUIRE(other->try_lock());
  story.at(30s, [&] { other.reset(); });
  story.watch(40s, &folder);
  CHECK(story.server.calls.at(0).time >= 30s);
}

}  // namespace
}  // namespace ebbtide::stops
