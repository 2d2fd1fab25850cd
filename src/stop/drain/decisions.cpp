#include "ebbtide/stop/drain/decisions.hpp"

#include <algorithm>

namespace ebbtide::drain {
namespace {

bool observes(const Plan& plan) { return plan.injection && plan.injection->observes; }

}  // namespace

bool names_sockets(const Plan& plan, sys::Scope scope) {
  return !plan.kernel.ports.empty() || scope.kind != sys::Scope::Kind::none;
}

Rules make_rules(const Plan& plan, const Backend::Traits& backend) {
  const bool has_source = plan.source != SourceKind::kernel;
  const auto kernels_part = has_source ? Inputs::kernel_and_source : Inputs::kernel;
  const bool sends_nothing = backend.stop_signal == no_signal && plan.final_signal == no_signal;
  const bool is_postgres = plan.source == SourceKind::postgres;
  const bool is_smart_shutdown = is_postgres && backend.stop_signal == SIGTERM;
  const bool may_abort =
      !plan.stop_calls.empty() || (backend.stop_signal != no_signal && !is_smart_shutdown);
  return {.timing = plan.timing,
          .order = plan.order,
          .threshold = plan.threshold,
          .final_signal = plan.final_signal,
          .announces = plan.announces(),
          .exit_wait = backend.exit_wait,
          .inputs = names_sockets(plan, backend.scope) ? kernels_part : Inputs::source,
          .wait_for = plan.wait_for,
          .reading_lifetime = 500ms + (has_source ? plan.probe_timeout + plan.interval : 0s),
          .deadline_signal = plan.deadline_signal,
          .deadline_signal_delay = plan.deadline_signal_delay(),
          .observes = observes(plan),
          .clients = plan.clients,
          .is_worker = plan.is_worker,
          .makes_stop_call = !plan.stop_calls.empty(),
          .abandons = plan.on_deadline == OnDeadline::abandon,
          .exit_needs_calls = plan.wait_exit && sends_nothing,
          .stays_to_watch = backend.stays_to_watch,
          .stable_for = plan.stable_for,
          .ending_may_abort = plan.source == SourceKind::mysql,
          .spares_backups = is_postgres,
          .first_signal_may_abort =
              ends_sessions(plan.source) && plan.order == Order::signal_first && may_abort};
}

bool kernel_stands_in(const Plan& plan, const SourceFailure& failure,
                      const traffic::BackendSockets& sockets) {
  if (ends_sessions(plan.source)) return !sockets.has_none();
  // The silence of a remote server must never read as zero, and a slow page is likely to be busy.
  if (!failure.is_local_page || failure.kind == ErrorKind::timed_out) return false;
  // A page may count what the kernel cannot see, such as calls. So once it has answered, it is
  // believed until the server has been told to stop, when it may close that page.
  if (failure.has_answered && !failure.is_signalled) return false;
  if (!plan.kernel.ports.empty()) return sockets.ever_listened() && plan.conditions().empty();
  // A server that is still starting has no client to wait for.
  return !failure.has_answered && sockets.has_none() && sockets.is_network_deaf();
}

traffic::Schedule make_schedule(const Plan& plan, const Engine& engine, const TrafficReport& latest,
                                bool may_die_with_backend) {
  traffic::Schedule schedule{.period = plan.interval, .needed_at = engine.next_look()};
  const bool follows_requests = plan.wait_for != WaitFor::connections || plan.kernel.ignore_idle;
  const bool hears_callers = engine.timing().max_delay > 0s;
  if (engine.phase() > Phase::count) {
    schedule.period = tuning::loose_watch;
    // A hook dies with its container, so its last look is all that will be known.
    if (may_die_with_backend) {
      schedule.period = plan.interval;
      schedule.after_closes = 1;
    }
  } else if (engine.seeks_lull()) {
    schedule.period = tuning::lull_watch;
    schedule.cpu_share_divisor = tuning::lull_cpu_share_divisor;
  } else if (engine.phase() < Phase::count ? hears_callers : follows_requests) {
    schedule.period = std::min(plan.interval, tuning::close_watch);
  }
  if (engine.phase() == Phase::count && engine.counts_in_kernel() && latest.count) {
    schedule.after_closes = std::max(latest.count->awaited, plan.threshold) - plan.threshold;
  }
  return schedule;
}

ExitWait exit_wait_of_hook(const Plan& plan) {
  if (plan.drain_signal() == no_signal && !plan.wait_exit) return ExitWait::none;
  // When a hook returns, the kubelet sends TERM, which would cut the backend's own shutdown short.
  return plan.in_kubernetes ? ExitWait::endless : ExitWait::bounded;
}

ExitCode exit_code(const Plan& plan, const Judgement& result) {
  if (result.outcome == Outcome::failed) return ExitCode::failed;
  if (plan.on_deadline == OnDeadline::succeed) return ExitCode::ok;
  if (result.outcome == Outcome::deadline) {
    // The kubelet raises a warning for a hook that fails, and idle connections are no cause for
    // one.
    const bool were_idle = !result.left_work && !result.verdict.is_lost();
    const bool is_forgiven =
        plan.in_kubernetes && were_idle && plan.on_deadline == OnDeadline::fail;
    return is_forgiven ? ExitCode::ok : ExitCode::deadline;
  }
  if (result.outcome == Outcome::gave_up) return ExitCode::deadline;
  return result.outcome == Outcome::unknown ? ExitCode::unknown : ExitCode::ok;
}

}  // namespace ebbtide::drain
