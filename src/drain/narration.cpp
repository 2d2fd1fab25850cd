#include "ebbtide/drain/narration.hpp"

#include <fmt/format.h>

#include "ebbtide/core/escape.hpp"
#include "ebbtide/core/text.hpp"

namespace ebbtide::drain {
namespace {

std::string describe_announcements(const Plan& plan) {
  std::vector<std::string> steps;
  if (plan.ready_port) steps.push_back(fmt::format("answer 503 on port {}", plan.ready_port->port));
  if (!plan.mark_file.empty()) steps.push_back("create " + plan.mark_file);
  if (!plan.notify_url.empty()) steps.push_back("POST to " + redact_url(plan.notify_url));
  if (!plan.notify_exec.empty()) steps.push_back("run " + plan.notify_exec.front());
  return join(steps, ", ");
}

std::string describe_settling(const Timing& timing) {
  const auto delay = "keep serving for " + format_duration(timing.delay);
  if (timing.settle == 0s) return delay;
  return fmt::format("{} until no client has come for {}, at most {}",
                     timing.delay > 0s ? delay + " and" : "keep serving",
                     format_duration(timing.settle), format_duration(timing.max_delay));
}

}  // namespace

std::string describe_phase(Phase phase, const Plan& plan, const Timing& timing,
                           Signal stop_signal) {
  switch (phase) {
    case Phase::announce:
      return describe_announcements(plan);
    case Phase::settle:
      return describe_settling(timing);
    case Phase::count:
      return fmt::format("wait for {} to fall to {}", plan.describe_source(), plan.threshold);
    case Phase::signal:
      return "send " + signal_name(stop_signal);
    default:
      return "wait for the backend to exit";
  }
}

std::string describe_plan(const Rules& rules, const Plan& plan, Signal stop_signal) {
  const Timing& timing = rules.timing;
  std::vector<std::string> steps;
  if (plan.announces()) steps.emplace_back("announce");
  if (timing.delay > 0s || timing.settle > 0s) steps.emplace_back("settle");
  steps.emplace_back("count");
  if (stop_signal != no_signal) {
    steps.insert(steps.end() - (rules.order == Order::signal_first ? 1 : 0),
                 "send " + signal_name(stop_signal));
  }
  auto limits = "deadline " + format_duration(timing.deadline);
  if (rules.exit_wait != ExitWait::none) {
    steps.emplace_back("wait for the exit");
    limits += ", exit time-out " + format_duration(timing.exit_timeout);
  }
  if (rules.final_signal != no_signal) limits += ", then " + signal_name(rules.final_signal);
  return fmt::format("draining: {} ({})", join(steps, ", "), limits);
}

}  // namespace ebbtide::drain
