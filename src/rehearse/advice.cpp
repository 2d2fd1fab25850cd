#include "ebbtide/rehearse/advice.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "ebbtide/core/text.hpp"

namespace ebbtide::rehearse {
namespace {

using report::Advice;
using report::SleepSetting;

/// What every recommended limit adds to the time that was seen.
constexpr Duration margin = 1s;

/// The facts about the `ebbtide` run that the advice rests on.
struct Observed {
  Observed(std::span<const Run> runs, const Options& options)
      : run(runs.back()), ending(*run.ending), signalled(run.signalled.value_or(ending.time)) {
    for (const auto& request : run.requests) {
      const bool pinned = request.client == ClientKind::pinned;
      // A program may go on sending requests for as long as it runs.
      last_request = std::max(last_request,
                              request.client == ClientKind::program ? request.end : request.start);
      // A client that was sent away may ask once more, on a connection that it opened just in time.
      pinned_stayed |= pinned && (request.failure || request.start > options.lag + margin);
      if (!request.failure) longest = std::max(longest, request.end - request.start);
      failed |= request.failure.has_value();
      failed_before_stop |= request.failure && request.end < 0s;
      others_failed |= request.failure && !pinned;
    }
    const auto& first = runs.front();
    if (first.method == Method::bare && !first.ending->overdue) exit_time = first.ending->time;
  }

  const Run& run;
  Ending ending;
  Duration signalled;
  Duration last_request{};
  Duration longest{};                 ///< The longest request that was served.
  std::optional<Duration> exit_time;  ///< How long the server took to exit in the `bare` run.
  bool failed = false;
  bool failed_before_stop = false;
  bool others_failed = false;  ///< Requests failed that were not those of pinned clients.
  bool pinned_stayed = false;
};

Duration needed_deadline(const Observed& seen, const Options& options) {
  return options.lag + seen.longest + margin;
}

/// Adds the options that make room for `sleep`, for the longest request, and for the server's exit.
Advice with_room(std::string_view name, Advice advice, const Observed& seen,
                 const Options& options) {
  const Duration sleep = advice.sleep.value_or(options.plan.timing.sleep);
  const auto has_room = [&](Duration period) {
    const auto timing =
        resolve_timing({.grace_period = period, .sleep = sleep}, Platform::kubernetes);
    return timing && timing->deadline >= std::max(sleep + margin, needed_deadline(seen, options)) &&
           timing->deadline + seen.exit_time.value_or(0s) + margin <= period;
  };
  Duration period = options.grace_period;
  while (!has_room(period)) period = std::chrono::floor<std::chrono::seconds>(period) + 1s;
  // Outside a pod, ebbtide does not know the grace period unless it is told.
  if (period > options.grace_period || !options.plan.in_kubernetes || !advice.sleep) {
    advice.text += fmt::format(" Give --grace-period {}s, and the platform the same.", period / 1s);
  }
  if (!options.given_limits.empty()) {
    advice.text += fmt::format(" Leave out {}.", join(options.given_limits, " and "));
  }
  advice.name = name;
  return advice;
}

/// A fault of the server or of the load, which no time or signal can mend.
std::optional<Advice> about_the_setup(const Observed& seen, const Options& options) {
  if (!seen.run.rejection.empty()) {
    return Advice{"rejected", seen.run.rejection +
                                  ", so no real request was tested. Check the path, --load-method, "
                                  "--load-data and --header."};
  }
  if (seen.failed_before_stop) {
    return Advice{"fails_under_load",
                  fmt::format("Requests failed before the stop began ({}), so the stop is not the "
                              "cause. Check the server and the load, or lower --rate.",
                              seen.run.first_error)};
  }
  if (!seen.ending.crashed) return std::nullopt;
  return Advice{
      "crashed",
      fmt::format("{} crashed with status {}, {} into the stop. --log-level debug shows "
                  "its output.",
                  options.command.front(), seen.ending.status, format_elapsed(seen.ending.time))};
}

/// Why requests were lost, or the server got KILL. It is empty if only pinned clients are to blame.
std::optional<Advice> about_the_stop(const Observed& seen, const Options& options) {
  const auto& plan = options.plan;
  const auto signal = signal_name(options.stop_signal);
  if (!seen.run.signalled && !plan.signals.requests_stop(options.stop_signal)) {
    return Advice{"not_a_stop_request",
                  fmt::format("ebbtide passed {0} on without draining, since that is no stop "
                              "request for this server. Give --stop-on {0}.",
                              signal)};
  }
  if (seen.ending.ignored_signal) {
    auto advice = report::advise_stating_command();
    advice.text += " Rehearse that with --form wrapper.";
    return advice;
  }
  if (seen.run.failures(ClientKind::program) > 0) {
    return Advice{"load_failed",
                  fmt::format("The load failed ({}), and the server got its signal after {}. If "
                              "the signal cut its work "
                              "short, name a graceful one with --signal; if the client had more to "
                              "send, raise --sleep.",
                              seen.run.first_error, format_elapsed(seen.signalled))};
  }
  if (seen.failed && seen.signalled < options.lag) {
    return with_room(
        "stops_too_early",
        report::advise_longer_sleep(options.lag, plan.timing.delay, SleepSetting::option), seen,
        options);
  }
  // After signal-first the deadline cuts nothing, so only KILL shows that time was short.
  const bool cut_at_deadline = seen.others_failed && plan.order == Order::count_first &&
                               plan.timing.deadline < needed_deadline(seen, options);
  const bool killed_too_soon =
      seen.ending.overdue && (seen.exit_time || seen.others_failed || !seen.run.signalled);
  if (cut_at_deadline || killed_too_soon) {
    return with_room("grace_period", report::advise_more_grace(), seen, options);
  }
  if (seen.others_failed) {
    return Advice{"cuts_requests",
                  "The server was signalled while requests were running, and did not finish them. "
                  "Use --preset http, which waits for them first."};
  }
  if (!seen.ending.overdue) return std::nullopt;
  return Advice{"never_exits",
                fmt::format("The server was still there after {}, and got KILL. If it ignores its "
                            "stop signal, name the right one with --signal; if it is only slow, "
                            "raise --grace-period.",
                            format_duration(options.grace_period))};
}

}  // namespace

Advice advise(std::span<const Run> runs, const Options& options) {
  const Observed seen{runs, options};
  if (auto advice = about_the_setup(seen, options)) return *advice;
  if (!is_clean(seen.run)) {
    if (auto advice = about_the_stop(seen, options)) return *advice;
  }
  if (seen.pinned_stayed) return {"pinned_clients", report::advise_recipe("`pinned`").text};
  const auto& plan = options.plan;
  if (plan.wait_for == WaitFor::connections && seen.signalled >= plan.timing.deadline &&
      seen.signalled > needed_deadline(seen, options)) {
    return {"idle_connections",
            "Nothing was lost, but idle connections held the stop until the deadline. Use --preset "
            "http, which waits only for requests."};
  }

  Advice advice{"clean",
                fmt::format("With these options the server lost nothing, and was gone in {}.",
                            format_elapsed(seen.ending.time))};
  // A shorter sleep saves nothing unless it was the sleep that timed the signal.
  const auto sleep = plan.timing.delay;
  if (report::shortest_sleep(seen.last_request) < sleep &&
      std::chrono::abs(seen.signalled - sleep) < margin) {
    const auto shorter =
        report::advise_shorter_sleep(seen.last_request, sleep, SleepSetting::option);
    advice.text += fmt::format(" {} That holds if --lag is your balancer's.", shorter.text);
    advice.sleep = shorter.sleep;
  }
  return advice;
}

}  // namespace ebbtide::rehearse
