#include "ebbtide/stop/engine/timeline.hpp"

#include <fmt/format.h>

#include "ebbtide/base/core/escape.hpp"
#include "ebbtide/base/core/text.hpp"

namespace ebbtide {
namespace {

std::string describe_announcements(const Plan& plan) {
  std::vector<std::string> steps;
  if (plan.ready_port) steps.push_back(fmt::format("answer 503 on port {}", plan.ready_port->port));
  if (!plan.mark_file.empty()) steps.push_back("create " + plan.mark_file);
  for (const auto& call : plan.notify_calls) steps.push_back(call.describe());
  if (plan.notify_signal != no_signal) steps.push_back("send " + signal_name(plan.notify_signal));
  return join(steps, ", ");
}

std::string describe_settling(const Timing& timing) {
  std::vector<std::string> steps;
  if (timing.sleep > 0s) steps.push_back("for " + format_duration(timing.sleep));
  if (timing.safe_sleep > timing.sleep) {
    steps.push_back("up to " + format_duration(timing.safe_sleep) + " while any traffic comes");
  }
  if (timing.max_delay > timing.safe_sleep) {
    steps.push_back("up to " + format_duration(timing.max_delay) + " while new connections come");
  }
  if (steps.empty()) return "keep serving until the pod's other containers are ready to stop";
  return "keep serving " + join(steps, ", and ");
}

std::string describe_counting(const Plan& plan) {
  if (plan.wait_for == WaitFor::nothing) return "wait for no client";
  if (ends_sessions(plan.source)) return "end each session once it is outside a transaction";
  if (const auto conditions = plan.conditions(); !conditions.empty()) {
    return fmt::format("wait for {} to meet --until {}", plan.describe_source(),
                       to_string(conditions));
  }
  auto text = fmt::format("wait for {} to fall to {}", plan.describe_source(), plan.threshold);
  if (plan.source != SourceKind::kernel || plan.wait_for == WaitFor::connections) return text;
  return text + ", counting only running requests";
}

}  // namespace

std::string describe_phase(Phase phase, const Plan& plan, Signal stop_signal) {
  switch (phase) {
    case Phase::announce:
      return describe_announcements(plan);
    case Phase::settle:
      return describe_settling(plan.timing);
    case Phase::count:
      return describe_counting(plan) +
             (plan.stable_for > 0s ? ", and to stay so for " + format_duration(plan.stable_for)
                                   : "");
    case Phase::call:
      return join(texts_of(plan.stop_calls, &Call::describe), ", ");
    case Phase::signal:
      return "send " + signal_name(stop_signal);
    default:
      return "wait for the backend to exit";
  }
}

std::vector<Step> make_timeline(const Plan& plan, Signal stop_signal, bool waits_for_exit) {
  const Timing& timing = plan.timing;
  std::vector<Step> steps;
  Duration earliest{};
  Duration latest{};
  const auto add = [&](Phase phase) {
    steps.push_back({phase, earliest, latest, describe_phase(phase, plan, stop_signal)});
  };
  if (plan.announces()) add(Phase::announce);
  earliest = timing.sleep;
  latest = timing.max_delay;
  if (latest > 0s) add(Phase::settle);
  const bool signals = stop_signal != no_signal;
  const bool calls = !plan.stop_calls.empty();
  const bool is_first = plan.order == Order::signal_first;
  if (is_first && (calls || signals)) add(calls ? Phase::call : Phase::signal);
  if (plan.wait_for != WaitFor::nothing) {
    latest = timing.deadline;
    add(Phase::count);
  }
  if (calls && !is_first) add(Phase::call);
  if (signals && (calls || !is_first)) add(Phase::signal);
  latest = timing.end();
  if (waits_for_exit) add(Phase::exit);
  return steps;
}

}  // namespace ebbtide
