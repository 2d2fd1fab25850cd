#include "ebbtide/rehearse/advice.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "ebbtide/base/core/escape.hpp"
#include "ebbtide/base/core/exit.hpp"
#include "ebbtide/base/core/text.hpp"

namespace ebbtide::rehearse {
namespace {

using report::Advice;
using report::SleepSetting;

/// What every recommended limit adds to the time that was seen.
constexpr Duration margin = 1s;

/// The facts about the `ebbtide` run that the advice rests on.
struct Observed {
  Observed(std::span<const Run> runs, const RehearsalOptions& options) : run(runs.back()) {
    for (const auto& request : run.requests) {
      // A program may go on sending requests for as long as it runs.
      last_request = std::max(last_request,
                              request.client == ClientKind::program ? request.end : request.start);
      // A client that was sent away may ask once more, on a connection that it opened just in time.
      pinned_stayed |= request.client == ClientKind::pinned && request.start > options.lag + margin;
      if (request.failure) continue;
      needed_deadline =
          std::max(needed_deadline, options.lag + request.end - request.start + margin);
    }
    const auto& first = runs.front();
    if (first.method == Method::bare && !first.ending->overdue) exit_time = first.ending->time;
  }

  const Run& run;
  Ending ending = *run.ending;
  Duration signalled = run.signalled.value_or(ending.time);
  Duration last_request{};
  Duration needed_deadline{};  ///< It leaves time for the lag, and then for the longest request.
  std::optional<Duration> exit_time;  ///< How long the server took to exit in the `bare` run.
  bool pinned_stayed = false;
};

/// Adds the options that make room for `sleep`, for the longest request, and for the server's exit.
Advice with_room(Advice advice, const Observed& seen, const RehearsalOptions& options) {
  const Duration sleep = advice.sleep.value_or(options.plan.timing.sleep);
  const auto has_room = [&](Duration period) {
    const auto timing =
        resolve_timing({.sleep = sleep, .grace_period = period}, Platform::kubernetes);
    return timing && timing->deadline >= std::max(sleep + margin, seen.needed_deadline) &&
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
  return advice;
}

Advice about_pinned_clients() {
  return {"caller_never_leaves",
          "The caller `pinned` never left its kept connection; have the server close such "
          "connections with a recipe from docs/recipes.md, or sleep longer if that caller is a "
          "balancer."};
}

std::string_view remedy_for_rejection(const Request& first) {
  constexpr long too_many_requests = 429;
  if (first.status == too_many_requests) return "Lower --rate, or lift the server's limit.";
  if (first.end >= 0s) return "That began during the stop, and the server must go on serving then.";
  if (first.status < 400) return "Redirects are not followed, so load the URL that does the work.";
  return "Check the path, --load-method, --load-data and --header.";
}

Advice about_rejection(const Request& first, const Run& run) {
  const auto is_alike = [&](const Request& other) {
    return other.url == first.url && other.status == first.status;
  };
  return {"rejected",
          fmt::format("{} answered {} of {} requests with HTTP {}, and did not serve them. {}",
                      redact_url(first.url), std::ranges::count_if(run.requests, is_alike),
                      std::ranges::count(run.requests, first.url, &Request::url), first.status,
                      remedy_for_rejection(first))};
}

Advice about_a_bad_stop(const Observed& seen, const RehearsalOptions& options) {
  const auto& run = seen.run;
  const auto& plan = options.plan;
  const auto rejected = std::ranges::find_if(run.requests, &Request::is_rejected);
  if (rejected != run.requests.end()) return about_rejection(*rejected, run);
  const auto failed =
      std::ranges::find_if(run.requests, [](const auto& r) { return r.failure.has_value(); });
  const bool has_failed = failed != run.requests.end();
  if (has_failed && failed->end < 0s) {
    return {"fails_under_load", fmt::format("Requests failed before the stop began ({}). Check the "
                                            "server and the load, or lower --rate.",
                                            failed->problem)};
  }
  if (seen.ending.crashed) {
    return {"crashed", fmt::format("The server crashed with status {}, {} into the stop. "
                                   "--log-level debug shows its output.",
                                   seen.ending.status, format_elapsed(seen.ending.time))};
  }
  if (!run.signalled && !plan.signals.requests_stop(options.stop_signal)) {
    return {"not_a_stop_request",
            fmt::format("ebbtide passed {0} on without draining. Give --stop-on {0}.",
                        signal_name(options.stop_signal))};
  }
  if (seen.ending.ignored_signal) {
    auto advice = report::advise_stating_command();
    advice.text += " Rehearse that with --form wrapper.";
    return advice;
  }
  if (run.failures(ClientKind::program) > 0) {
    return {"load_failed",
            fmt::format("The load failed ({}). If the signal after {} cut its work short, name a "
                        "graceful one with --signal; if it had more to send, raise --sleep.",
                        failed->problem, format_elapsed(seen.signalled))};
  }
  if (has_failed && seen.signalled < options.lag) {
    const auto longer =
        report::advise_longer_sleep(options.lag, plan.timing.sleep, SleepSetting::option);
    return with_room(longer, seen, options);
  }
  const bool was_cut = run.failures() > run.failures(ClientKind::pinned);
  // After signal-first the deadline cuts nothing, so only KILL shows that time was short.
  const bool cut_at_deadline =
      was_cut && plan.order == Order::count_first && plan.timing.deadline < seen.needed_deadline;
  if (cut_at_deadline || (seen.ending.overdue && (seen.exit_time || was_cut || !run.signalled))) {
    return with_room(report::advise_more_grace(), seen, options);
  }
  if (was_cut) {
    return {"requests_cut",
            "The signal cut running requests. Use --preset http, which waits for them first."};
  }
  if (!seen.ending.overdue) return about_pinned_clients();
  return {"never_exits",
          "The server got KILL. If it ignores its stop signal, name the right one with --signal; "
          "if it is only slow, raise --grace-period."};
}

Advice about_a_clean_stop(const Observed& seen, const RehearsalOptions& options) {
  if (seen.pinned_stayed) return about_pinned_clients();
  const auto sleep = options.plan.timing.sleep;
  const auto text = fmt::format("With these options the server lost nothing, and was gone in {}.",
                                format_elapsed(seen.ending.time));
  // A shorter sleep saves nothing unless it was the sleep that timed the signal.
  if (report::shortest_sleep(seen.last_request) >= sleep ||
      std::chrono::abs(seen.signalled - sleep) >= margin) {
    return {"clean", text};
  }
  auto advice = report::advise_shorter_sleep(seen.last_request, sleep, SleepSetting::option);
  advice.text = text + " " + advice.text + " That holds if --lag is your balancer's.";
  return advice;
}

/// Exiting with 0 is usual after a stop signal, and so is dying of that signal, as in status 143.
bool is_usual_exit(int status) {
  const bool is_signal = status > status_for_signal(0) && status <= status_for_signal(last_signal);
  return status == 0 || (is_signal && status != status_for_signal(SIGKILL));
}

}  // namespace

std::vector<Advice> advise(std::span<const Run> runs, const RehearsalOptions& options) {
  const Observed seen{runs, options};
  std::vector advice{is_clean(seen.run) ? about_a_clean_stop(seen, options)
                                        : about_a_bad_stop(seen, options)};
  if (!seen.ending.crashed && !seen.ending.overdue && !is_usual_exit(seen.ending.status)) {
    advice.push_back({"error", fmt::format("After its signal the server exited with status {}. "
                                           "Unless it always does, its shutdown failed; "
                                           "--log-level debug shows its output.",
                                           seen.ending.status)});
  }
  return advice;
}

}  // namespace ebbtide::rehearse
