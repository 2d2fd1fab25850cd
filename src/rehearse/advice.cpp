#include "ebbtide/rehearse/advice.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "ebbtide/core/text.hpp"

namespace ebbtide::rehearse {
namespace {

/// What every recommended time adds to the time that was seen.
constexpr Duration margin = 1s;
/// A process that a signal kills within this time has done no work in between.
constexpr Duration instant_death = 150ms;
/// A reply that ends this long after a signal was still being worked on when that came.
constexpr Duration after_signal = 30ms;
/// A request that began this shortly before a signal may not have been read yet. Even a server
/// that drains resets such a request when it closes its listener.
constexpr Duration not_yet_read = 100ms;

Duration whole_seconds(Duration time) { return std::chrono::ceil<std::chrono::seconds>(time); }

/// The times that `--grace-period` alone gives in a pod.
Timing timing_for(Duration grace_period) {
  return *resolve_timing({.grace_period = grace_period}, Platform::kubernetes);
}

/// The facts about one run that the advice rests on.
struct Observed {
  Observed(const Run& run, Duration lag) : ending(run.ending.value_or(Ending{})) {
    const auto signalled = run.signalled.value_or(Duration::max());
    for (const auto& request : run.requests) {
      const bool pinned = request.client == ClientKind::pinned;
      const bool running = request.start < signalled && request.end >= signalled;
      last_request = std::max(last_request, request.end);
      // A client that was sent away may ask once more, on a connection that it opened just in time.
      pinned_stayed |= pinned && request.start > lag + margin;
      if (!request.failure) {
        longest = std::max(longest, request.end - request.start);
        finished_after_signal |= running && request.end - signalled > after_signal;
      } else if (request.end < 0s) {
        ++failed_before_stop;
      } else {
        stopped_early |= request.failure == Cause::refused || signalled < lag;
        cut_by_signal |= running && request.failure != Cause::refused;
        abandoned_work |= running && signalled - request.start > not_yet_read;
        (pinned ? pinned_failed : others_failed) = true;
      }
    }
  }

  /// Whether the server itself finished every request that was running at its signal.
  bool drains() const { return finished_after_signal && !abandoned_work && !ending.overdue; }

  Ending ending;
  Duration longest{};       ///< The longest request that was served.
  Duration last_request{};  ///< When the last request ended.
  std::size_t failed_before_stop = 0;
  bool stopped_early = false;  ///< Requests failed because the balancer had not yet let go.
  bool pinned_stayed = false;
  bool pinned_failed = false;
  bool others_failed = false;
  bool finished_after_signal = false;
  bool cut_by_signal = false;
  bool abandoned_work = false;  ///< One of the requests that were cut had surely been read.
};

class Adviser {
 public:
  Adviser(std::span<const Run> runs, const Options& options)
      : options_(options),
        timing_(options.plan.timing),
        run_(runs.back()),
        seen_(run_, options.lag),
        signal_(signal_name(options.stop_signal)) {
    if (runs.front().method == Method::bare) bare_.emplace(runs.front(), options.lag);
    longest_ = std::max(seen_.longest, bare_ ? bare_->longest : 0s);
  }

  /// What went wrong in the `ebbtide` run, or made it slow.
  Finding about_the_stop() const {
    if (seen_.failed_before_stop > 0) return fails_under_load();
    if (seen_.stopped_early) return stops_too_early();
    if (seen_.others_failed) return cuts_requests();
    if (seen_.pinned_failed || (seen_.pinned_stayed && seen_.ending.overdue && was_busy_at_end())) {
      return pinned_clients();
    }
    if (seen_.ending.overdue) return outlives_grace_period();
    if (seen_.pinned_stayed && waited_to_the_limit()) return pinned_clients();
    if (!was_busy_at_end() && run_.signalled >= timing_.deadline) return idle_connections();
    return {"clean", fmt::format("With these options the server lost nothing, and was gone in {}.",
                                 format_elapsed(seen_.ending.time))};
  }

  /// What the `bare` run showed of the server's own handling of its signal.
  std::optional<Finding> about_the_server() const {
    if (!bare_) return std::nullopt;
    if (bare_->drains()) {
      // `auto` has most likely recognised the server, unless the stop took long.
      const bool auto_suits = options_.plan.recognises && !waited_to_the_limit();
      if (signals_first() || auto_suits) return std::nullopt;
      return Finding{"drains_itself",
                     fmt::format("The server finishes its running requests on {} by itself, so "
                                 "use --preset graceful, which does not wait for idle connections.",
                                 signal_)};
    }
    const auto& ending = bare_->ending;
    if (ending.signal != options_.stop_signal) return std::nullopt;
    if (!bare_->cut_by_signal && ending.time > instant_death) return std::nullopt;
    return Finding{
        "no_handler",
        fmt::format("The server has no {} handler: it dies at once, and as PID 1 it would ignore "
                    "the signal until KILL. ebbtide must wait for its requests first, {}.",
                    signal_,
                    options_.plan.wait_for == WaitFor::connections || signals_first()
                        ? "so use --preset http"
                        : "as it does with these options")};
  }

 private:
  bool signals_first() const { return options_.plan.order == Order::signal_first; }
  bool was_busy_at_end() const { return seen_.last_request + margin > seen_.ending.time; }
  bool waited_to_the_limit() const {
    return seen_.ending.time >= std::min(timing_.idle_from, timing_.deadline);
  }

  Duration needed_delay() const { return whole_seconds(options_.lag + margin); }
  Duration needed_deadline() const { return whole_seconds(options_.lag + longest_ + 2 * margin); }

  /// The shortest grace period whose default times cover the lag and the longest request.
  Duration needed_grace_period() const {
    Duration grace_period = needed_deadline();
    for (;; grace_period += 1s) {
      const auto timing = timing_for(grace_period);
      const bool enough =
          timing.max_delay >= needed_delay() && timing.deadline >= needed_deadline();
      if (enough || grace_period > longest_time) return grace_period;
    }
  }

  static Finding grace_period(std::string_view seen, Duration needed) {
    return {"grace_period",
            fmt::format("{0}, so it needs a grace period of {1}s: give --grace-period {1}s, and "
                        "the pod the same.",
                        seen, whole_seconds(needed) / 1s)};
  }

  std::optional<Finding> grace_period_is_short() const {
    const auto needed = needed_grace_period();
    if (needed <= options_.grace_period) return std::nullopt;
    return grace_period(
        fmt::format("The server gets requests for {} after the stop, and takes up to {} for one",
                    format_duration(options_.lag), format_elapsed(longest_)),
        needed);
  }

  Finding fails_under_load() const {
    return {"fails_under_load",
            fmt::format("{} failed before the stop began, so the stop is not the cause. Check the "
                        "server and the URLs, or lower --rate.",
                        counted(seen_.failed_before_stop, "request"))};
  }

  Finding stops_too_early() const {
    if (auto finding = grace_period_is_short()) return *finding;
    auto remedy = "--delay " + format_duration(needed_delay());
    if (timing_.max_delay < needed_delay()) remedy += ", and no shorter --max-delay or --deadline";
    return {"stops_too_early",
            fmt::format("The server stopped while the balancer was still sending it requests. To "
                        "keep it serving for longer than the lag, give {}.",
                        remedy)};
  }

  Finding cuts_requests() const {
    // With signal-first the deadline cuts nothing, so only KILL shows that time was short.
    const bool may_lack_time = !signals_first() || seen_.ending.overdue;
    if (auto finding = grace_period_is_short(); finding && may_lack_time) return *finding;
    if (seen_.ending.overdue) return outlives_grace_period();
    if (may_lack_time && timing_.deadline < needed_deadline()) {
      return {"deadline",
              fmt::format("The deadline came while requests were running, which take "
                          "up to {}. Give --deadline {}.",
                          format_elapsed(longest_), format_duration(needed_deadline()))};
    }
    return {
        "cuts_requests",
        "The server was signalled while requests were running, and did not finish them. Use "
        "--preset http, which waits for them first, or name its graceful signal with --signal."};
  }

  Finding pinned_clients() const {
    const auto& mark = options_.plan.mark_file;
    const auto* const seen =
        seen_.pinned_failed || seen_.ending.overdue
            ? "Pinned clients never leave by themselves, and were still asking at the end."
            : "Nothing was lost, but pinned clients stayed to the end, and can lose a request "
              "then.";
    if (mark.empty()) {
      return {
          "pinned_clients",
          fmt::format("{} They need the mark-file recipe: give --mark-file, and have the server "
                      "answer with `Connection: close` while that file exists (docs/recipes.md).",
                      seen)};
    }
    return {"pinned_clients",
            fmt::format("{} They need the mark-file recipe: the server must answer with "
                        "`Connection: close` while {} exists (docs/recipes.md).",
                        seen, mark)};
  }

  Finding outlives_grace_period() const {
    if (timing_.grace_period() > options_.grace_period) {
      return grace_period("The drain may take " + format_duration(timing_.end()),
                          timing_.grace_period());
    }
    if (bare_ && !bare_->ending.overdue && run_.signalled) {
      const auto exit_time = bare_->ending.time;
      // A longer grace period also lets the drain put its signal off for longer.
      auto needed = whole_seconds(
          std::max(*run_.signalled + exit_time + margin, options_.grace_period + margin));
      const bool at_limit = *run_.signalled >= std::min(timing_.idle_from, timing_.deadline);
      while (at_limit && needed < longest_time &&
             timing_for(needed).deadline + exit_time + margin > needed) {
        needed += 1s;
      }
      return grace_period("The server takes " + format_elapsed(exit_time) + " to exit", needed);
    }
    return {"never_exits",
            fmt::format("The server was still there after {}, and got KILL. If it ignores its stop "
                        "signal, name the right one with --signal; if it is only slow, raise "
                        "--grace-period.",
                        format_duration(options_.grace_period))};
  }

  Finding idle_connections() const {
    return {"idle_connections",
            "Nothing was lost, but idle connections held the stop until the deadline. Use --preset "
            "http, which waits only for requests."};
  }

  const Options& options_;
  const Timing& timing_;
  const Run& run_;
  Observed seen_;
  std::optional<Observed> bare_;
  std::string signal_;
  Duration longest_{};
};

}  // namespace

std::vector<Finding> advise(std::span<const Run> runs, const Options& options) {
  const Adviser adviser{runs, options};
  std::vector findings{adviser.about_the_stop()};
  if (auto finding = adviser.about_the_server()) findings.push_back(std::move(*finding));
  return findings;
}

}  // namespace ebbtide::rehearse
