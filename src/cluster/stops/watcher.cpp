#include "ebbtide/cluster/stops/watcher.hpp"

#include <fmt/core.h>

#include "ebbtide/base/core/exit.hpp"
#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/http/server.hpp"
#include "ebbtide/cluster/stops/ending.hpp"
#include "ebbtide/cluster/stops/metrics.hpp"
#include "ebbtide/cluster/stops/pod_feed.hpp"
#include "ebbtide/cluster/stops/warning_events.hpp"

namespace ebbtide::stops {
namespace {

using State = kube::Watch::State;

/// How often the watcher looks at a watch that is not known to work.
constexpr Duration retry_period = 500ms;
/// A watch that has run for this long has been accepted, and has replayed the missed events.
constexpr Duration time_to_catch_up = 1s;
/// Each may hold a page of up to 2 MB.
constexpr std::size_t most_scrapers = 8;

class Watcher {
 public:
  Watcher(kube::Api& api, WatchSettings settings, report::Log& log)
      : api_(api),
        settings_(std::move(settings)),
        log_(log),
        feed_(api, settings_.namespace_name, table_),
        journal_(api.runner(), log,
                 {.namespace_name = settings_.namespace_name, .selector = settings_.selector},
                 settings_.print, settings_.record) {
    if (!settings_.metrics_listener) return;
    server_.emplace(api.runner().loop(), settings_.metrics_listener, most_scrapers,
                    [this](std::string_view path) { return page(path); });
  }

  void run() {
    try {
      start();
      for (;;) {
        record_stops();
        record_state();
        sync();
        wait();
        record_stops();
        leave_a_warning();
      }
    } catch (const kube::SignalReceived&) {
      if (!started_) return;
      record_stops();
      if (!paused_) journal_.write_heartbeat(feed_.watch().version());
      journal_.write(LineKind::end);
    }
  }

 private:
  void start() {
    const auto position = journal_.open([this](const Stop& stop) { metrics_.recall(stop); });
    if (position) {
      table_.catch_up(position->time, kube::Timestamp::max());
      feed_.replay_from(position->resource_version);
    }
    feed_.sync(settings_.selector);
    // The list may have had to wait for the API server, so only now is the absence over.
    if (position) table_.catch_up(position->time, api_.runner().wall_time() + worst_clock_error);
    const auto& scope = settings_.namespace_name;
    log_.info("watching",
              fmt::format("watching {} in {}", counted(table_.pods().size(), "pod"),
                          scope.empty() ? "all namespaces" : "namespace " + scope),
              to_fields(journal_.write(LineKind::start)));
    started_ = true;
    paused_ = position.has_value();
    listed_at_ = position ? position->time : api_.runner().wall_time();
    if (position && !feed_.is_replaying()) record_gap("the record does not say where to resume");
  }

  void wait() {
    const bool running = feed_.watch().state() == State::running;
    const bool idle = running && !paused_ && warnings_.empty();
    api_.runner().pause(idle ? journal_.next_heartbeat() - api_.now() : retry_period, [&] {
      return !table_.ended().empty() || (running && feed_.watch().state() != State::running);
    });
  }

  /// Resumes the watch if it has ended, which may take as long as an outage does.
  void sync() {
    const auto reason = problem();
    try {
      feed_.sync(settings_.selector);
    } catch (const Fatal& error) {
      if (feed_.was_never_allowed()) throw;
      // A gateway in front of the API server can answer anything while it is being reconfigured.
      log_.warn("unknown", std::string{error.what()} + "; trying again");
      record_state();
      return api_.runner().pause(kube::back_off(++failures_, 1s, 30s));
    }
    failures_ = 0;
    // Every list after the first means that events were lost.
    if (feed_.just_listed()) record_gap(reason);
  }

  std::string problem() const {
    const auto& watch = feed_.watch();
    return watch.state() == State::expired ? "the API server no longer had the events"
                                           : watch.problem();
  }

  bool is_watching() const {
    const auto state = feed_.watch().state();
    return feed_.is_watching() && (state == State::running || state == State::stopped);
  }

  void record_gap(std::string reason) {
    ++gaps_;
    journal_.write(LineKind::gap, std::move(reason), std::max(listed_at_, heard_at_));
    listed_at_ = api_.runner().wall_time();
    paused_ = false;
  }

  void record_state() {
    const auto& watch = feed_.watch();
    heard_at_ = watch.heard_at();
    if (!is_watching()) {
      if (!std::exchange(paused_, true)) journal_.write(LineKind::pause, problem());
      return;
    }
    if (paused_ && api_.now() < watch.started_at() + time_to_catch_up) return;
    if (std::exchange(paused_, false)) journal_.write(LineKind::resume);
    if (api_.now() >= journal_.next_heartbeat()) journal_.write_heartbeat(watch.version());
  }

  /// A watch also reports a pod as deleted when its labels stop matching the selector.
  bool only_left_the_selector(const Pod& pod) const {
    return !settings_.selector.empty() && pod.deadline.empty() && !pod.finished && !pod.unlisted &&
           !pod.restarted;
  }

  void record_stops() {
    for (const auto& pod : table_.take_ended()) {
      if (only_left_the_selector(pod)) continue;
      auto stop = judge_ending(pod);
      stop.time = api_.runner().wall_time();
      if (stop.was_withdrawn()) stop.siblings = table_.ready_siblings(pod);
      if (stop.namespace_name.empty()) stop.namespace_name = settings_.namespace_name;
      if (stop.message) table_.name_callers(pod, stop.message->callers);
      if (!journal_.write(stop)) continue;
      metrics_.add(stop);
      if (stop.result >= PodEnding::lost && warnings_.size() < EventBudget::most_per_minute &&
          budget_.take(stop.namespace_name + " " + stop.workload, api_.now())) {
        warnings_.push_back({std::move(stop), pod.owner});
      }
    }
  }

  /// Only one at a time, so that slow requests do not hold up the lines or the watch.
  void leave_a_warning() {
    if (warnings_.empty()) return;
    const auto left = leave_warning(api_, warnings_.back().stop, warnings_.back().owner);
    warnings_.pop_back();
    if (left) return;
    log_.write(std::exchange(warning_failed_, true) ? LogLevel::debug : LogLevel::warn, "no_event",
               left.error() + "; stops are recorded all the same");
  }

  /// Any path but /metrics is answered as a readiness probe.
  http::Server::Page page(std::string_view path) const {
    if (path != "/metrics") return {started_, started_ ? "ready" : "not ready"};
    return {true, metrics_.page({.watching = is_watching() && !journal_.record_failed(),
                                 .pods = table_.pods().size(),
                                 .gaps = gaps_})};
  }

  struct Warning {
    Stop stop;
    Owner owner;
  };

  kube::Api& api_;
  WatchSettings settings_;
  report::Log& log_;
  PodTable table_;
  PodFeed feed_;
  Journal journal_;
  bool started_ = false;
  bool paused_ = false;  ///< As the lines have it.
  kube::Timestamp listed_at_;
  kube::Timestamp heard_at_;  ///< From the watch, before the latest `sync`.
  unsigned failures_ = 0;
  std::uint64_t gaps_ = 0;
  Metrics metrics_;
  std::optional<http::Server> server_;
  EventBudget budget_;
  std::vector<Warning> warnings_;  ///< Those that are still to be left.
  bool warning_failed_ = false;
};

}  // namespace

void watch_stops(kube::Api& api, WatchSettings settings, report::Log& log) {
  Watcher{api, std::move(settings), log}.run();
}

}  // namespace ebbtide::stops
