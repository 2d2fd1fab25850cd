#include <optional>
#include <utility>

#include "ebbtide/base/sys/clock.hpp"
#include "ebbtide/commands/auto_preset.hpp"
#include "ebbtide/commands/local.hpp"
#include "ebbtide/stop/drain/container.hpp"
#include "ebbtide/stop/drain/decisions.hpp"
#include "ebbtide/stop/drain/keys.hpp"
#include "ebbtide/stop/drain/observer.hpp"
#include "ebbtide/stop/drain/session.hpp"
#include "ebbtide/stop/drain/system_surroundings.hpp"
#include "ebbtide/stop/drain/target.hpp"
#include "ebbtide/stop/report/termination_log.hpp"

namespace ebbtide::commands {
namespace {

/// The backend of `drain`. Without a target it is only watched, and there is no signal to send.
class HookBackend final : public drain::Backend {
 public:
  /// The drains of one `server` make the stop call once between them.
  HookBackend(const Plan& plan, const std::optional<sys::ProcessInfo>& server,
              drain::Target* target, bool is_attended)
      : plan_(plan),
        target_(target),
        is_attended_(is_attended),
        call_record_(server, plan.target, plan.stop_calls) {}

  Traits traits() const override {
    return {
        .scope = drain::scope_of(plan_, target_ != nullptr ? &target_->process() : nullptr),
        .stop_signal = plan_.drain_signal(),
        .exit_wait = drain::exit_wait_of_hook(plan_),
        .standalone = true,
        .stays_to_watch = plan_.in_kubernetes && !is_attended_ && report::has_termination_log()};
  }
  Result<drain::Sent> send(drain::SignalStep step, Signal signal) override {
    return target_ != nullptr ? target_->send(step, signal) : drain::Sent{};
  }
  bool is_signalled() const override {
    return plan_.drain_signal() != no_signal && target_->is_signalled();
  }

  drain::Turn claim_stop_call() override {
    auto claim = call_record_.claim(SignalStep::call);
    if (!claim || plan_.resend) return drain::Turn::ours;
    call_lock_ = std::move(claim->lock);
    return claim->turn;
  }

  void commit_stop_call() override {
    if (call_lock_) call_record_.commit(SignalStep::call);
  }
  void release_stop_call() override { call_lock_ = {}; }

 private:
  const Plan& plan_;
  drain::Target* target_;
  bool is_attended_;
  drain::SignalRecord call_record_;
  sys::Fd call_lock_;
};

/// The signals that abandon a drain. One that we inherited as ignored, as under nohup, stays so.
sys::SignalSet interrupts() {
  sys::SignalSet signals;
  for (const Signal signal : {SIGTERM, SIGINT, SIGHUP, SIGQUIT}) {
    if (!sys::is_ignored(signal)) signals.add(signal);
  }
  return signals;
}

}  // namespace

int drain(const Settings& settings, const Plan& given, report::Log& log) {
  if (given.injection && given.injection->observes) return drain::observe(given, log);
  // In a crowded container with little CPU, finding the server can take a good part of the sleep.
  const auto requested_at = sys::now();
  auto subject = find_subject(settings, given, log);
  const Plan& plan = subject.plan;
  const auto server = subject.server();
  drain::SystemSurroundings surroundings{plan, log};
  const auto context = surroundings.context();
  std::optional<drain::Target> target;
  if (subject.target) target.emplace(context, std::move(*subject.target));
  if (!target && plan.signals.preset_signal != no_signal) {
    log.info("no_target", "there is no target, so the signal is left to the platform");
  }

  HookBackend backend{plan, server, target ? &*target : nullptr, settings.is_attended};
  std::optional<drain::Session> session;
  Signal interrupt = SIGINT;  // The key that abandons a drain ends it as Ctrl-C does.
  const auto handler = context.loop.on_signals(interrupts(), [&](const sys::Delivery& delivery) {
    interrupt = delivery.signal;
    session->feed(Interrupted{});
  });
  const drain::Keys keys{context, [&](const Event& event) { session->feed(event); }};
  session.emplace(context, backend, requested_at);
  std::optional<sys::ExitWatch> exit_watch;
  if (target) {
    exit_watch.emplace(context.loop, target->process(), [&] {
      target->forget();
      session->feed(BackendExited{});
    });
  }
  context.loop.run_until([&] { return session->finished() || session->only_watches(); });
  if (session->only_watches()) drain::leave_a_watcher(context.loop, *session);

  const auto summary = session->summary();
  try {
    if (plan.json) report::print_result(report::Json::object(report::to_fields(summary)).text());
  } catch (const Fatal& error) {
    // If this were thrown on, a hook would take it for a failure to start, and drain again.
    log.error("error", error.what());
    return static_cast<int>(error.code());
  }
  if (summary.outcome == Outcome::interrupted) return status_for_signal(interrupt);
  return static_cast<int>(drain::exit_code(plan, summary));
}

}  // namespace ebbtide::commands
