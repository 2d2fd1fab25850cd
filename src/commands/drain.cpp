#include <optional>
#include <utility>

#include "ebbtide/commands/auto_preset.hpp"
#include "ebbtide/commands/local.hpp"
#include "ebbtide/drain/container.hpp"
#include "ebbtide/drain/decisions.hpp"
#include "ebbtide/drain/session.hpp"
#include "ebbtide/drain/target.hpp"

namespace ebbtide::commands {
namespace {

drain::Backend backend_of(const Plan& plan, std::optional<drain::Target>& target) {
  drain::Backend backend{.scope = drain::scope_of(plan, target ? &target->process() : nullptr),
                         .stop_signal = plan.drain_signal(),
                         .exit_wait = drain::exit_wait_of_hook(plan),
                         .standalone = true};
  if (!target) return backend;
  backend.send_notify_signal = [&] { return target->send_notify_signal(); };
  backend.send_stop_signal = [&] { return target->send_stop_signal(); };
  backend.send_final_signal = [&] { return target->send_final_signal(); };
  if (backend.stop_signal != no_signal) {
    backend.is_signalled = [&] { return target->is_signalled(); };
  }
  return backend;
}

/// The signals that abandon a drain. One that we inherited as ignored, as under nohup, stays so.
sys::SignalSet interrupts() {
  sys::SignalSet signals;
  for (const Signal signal : {SIGTERM, SIGINT, SIGHUP, SIGQUIT}) {
    if (!sys::is_ignored(signal)) signals.add(signal);
  }
  return signals;
}

}  // namespace

int drain(const Plan& given, report::Log& log) {
  auto subject = find_subject(given, log);
  const Plan& plan = subject.plan;
  drain::Context context{plan, log};
  std::optional<drain::Target> target;
  if (subject.target) target.emplace(context, std::move(*subject.target));
  if (plan.in_kubernetes) drain::warn_if_wrapped(log);
  if (!target && plan.signals.preset_signal != no_signal) {
    log.info("no_target", "there is no target, so the signal is left to the platform");
  }

  std::optional<drain::Session> session;
  Signal interrupt = no_signal;
  const auto handler = context.loop.on_signals(interrupts(), [&](const sys::Delivery& delivery) {
    interrupt = delivery.signal;
    session->feed(Interrupted{});
  });
  session.emplace(context, backend_of(plan, target), sys::now());
  std::optional<sys::ExitWatch> exit_watch;
  if (target) {
    exit_watch.emplace(context.loop, target->process(), [&] {
      target->forget();
      session->feed(BackendExited{});
    });
  }
  context.loop.run_until([&] { return session->finished(); });

  const auto summary = session->summary();
  if (plan.json) report::print_result(report::Json::object(report::to_fields(summary)).text());
  if (summary.outcome == Outcome::interrupted) return status_for_signal(interrupt);
  return static_cast<int>(drain::exit_code(plan, summary.outcome));
}

}  // namespace ebbtide::commands
