#include <algorithm>
#include <memory>
#include <utility>

#include <fmt/format.h>

#include "ebbtide/commands/auto_preset.hpp"
#include "ebbtide/commands/local.hpp"
#include "ebbtide/core/resolve.hpp"
#include "ebbtide/drain/session.hpp"
#include "ebbtide/init/supervisor.hpp"
#include "ebbtide/ready/mark_file.hpp"
#include "ebbtide/ready/ready_port.hpp"

namespace ebbtide::commands {
namespace {

/// A terminal sends WINCH to its foreground group at each resize, and WINCH stops Apache httpd. So
/// a child that may be such a server starts in the background.
init::Options shield_from_resizes(init::Options options, const Plan& plan) {
  using init::TerminalPolicy;
  const bool stops = options.signals.stop_signal(SIGTERM) == SIGWINCH;
  if (options.terminal == TerminalPolicy::surrender) {
    if (stops) options.terminal = TerminalPolicy::leave;
  } else if (options.terminal != TerminalPolicy::leave && (stops || plan.recognises)) {
    options.terminal = TerminalPolicy::lend_on_demand;
  }
  return options;
}

/// Connects the child's supervisor to the ready port, and to the drain that a stop request begins.
class Wrapper final : public drain::Backend {
 public:
  Wrapper(const init::Options& options, const Settings& settings, const Plan& plan,
          report::Log& log, sys::Fd ready_listener)
      : options_(shield_from_resizes(options, plan)),
        settings_(settings),
        given_(plan),
        plan_(plan),
        context_{plan_, log},
        supervisor_(context_.loop, context_.reaper, options_, plan_.timing, callbacks()),
        ready_listener_(std::move(ready_listener)) {}

  /// Returns the exit status.
  int run() {
    try {
      supervise();
    } catch (const std::exception& error) {
      // If we died, the container would die with us.
      if (supervisor_.child() < 0) throw;
      session_.reset();
      ready_port_.reset();
      ready_listener_ = {};
      auto& log = context_.log;
      log.last_resort(error.what(), "; supervising on, but a drain is now only a fixed wait");
      if (!supervisor_.finished()) {
        supervisor_.supervise_without_loop([&log](auto line) { log.last_resort(line, ""); });
      }
    }
    return supervisor_.exit_status();
  }

 private:
  init::Supervisor::Callbacks callbacks() {
    return {.is_stop_request = [this](Signal signal) { return stops_server(signal); },
            .stop_requested = [this] { fail_probes(); },
            .method_needs_snapshot = given_.recognises,
            .choose_method = [this](Signal request, Signal stop) { return choose(request, stop); },
            .begin_drain = [this] { begin_drain(); },
            .hurry = [this] { session_->feed(Hurried{}); },
            .sent = [this](const init::Recipient& sent) { log_signal(sent); }};
  }

  sys::Scope scope() const { return {sys::Scope::Kind::child, supervisor_.child()}; }

  void supervise() {
    supervisor_.start();
    if (ready_listener_) answer_probes();
    while (!supervisor_.finished()) {
      try {
        context_.loop.run_until([this] { return supervisor_.finished(); });
      } catch (const std::exception& error) {
        // A probe that fails for lack of memory must not leave the pod unready for good.
        if (!ready_listener_ || supervisor_.requested_at() || ::kill(supervisor_.child(), 0) != 0)
          throw;
        context_.log.last_resort(error.what(), "; --ready-port starts anew");
        ready_port_.reset();
        retry_ = context_.loop.after(1s, [this] { answer_probes(); });
      }
    }
    if (session_) session_->feed(BackendExited{});
  }

  void answer_probes() {
    // It keeps to the given plan, because `plan_` may be replaced while it is in use.
    ready_port_ = std::make_unique<ready::ReadyPort>(context_.loop, context_.log, ready_listener_,
                                                     given_, scope(), context_.own_sockets());
    if (supervisor_.requested_at()) fail_probes();
  }

  void fail_probes() {
    if (ready_port_) ready_port_->begin_draining();
  }

  /// Whether `signal` would be a stop request under the preset of a server that is running now.
  bool stops_server(Signal signal) const {
    if (!given_.recognises || !recognition::stops_some_server(options_.signals.rewritten(signal))) {
      return false;
    }
    const auto presets = recognition::presets_in_use(supervisor_.snapshot());
    return std::ranges::any_of(presets, [&](const Preset* preset) {
      const auto plan =
          resolve(settings_, *preset, platform_for(PlanFor::run, given_.in_kubernetes));
      return plan && plan->signals.requests_stop(signal);
    });
  }

  init::StopMethod choose(Signal request, Signal stop_signal) {
    stop_signal_ = stop_signal;
    init::StopMethod method{.signal = stop_signal};
    if (given_.recognises) recognise(request, method);
    method.proxies_first = plan_.order == Order::signal_first;
    return method;
  }

  void recognise(Signal request, init::StopMethod& method) {
    // --signal and --map beat a preset's signal.
    const auto& rules = options_.signals;
    const bool is_given = rules.signal || rules.rewritten(request) != request;
    if (is_given) method.signal = stop_signal_ = rules.stop_signal(request);
    method.per_server = !is_given;

    const auto programs = supervisor_.snapshot();
    const auto choice =
        recognition::choose_preset(programs, recognition::Sender::ebbtide, method.signal);
    auto plan = plan_for(choice, settings_, given_, context_.log);
    if (!plan) return;
    plan_ = std::move(*plan);
    if (is_given || choice.server == nullptr) return;
    stop_signal_ = choice.preset.signal;
    // A process group gets one signal for all its members, which must be the server's.
    if (options_.group) method.signal = stop_signal_;
  }

  void begin_drain() {
    session_ =
        std::make_unique<drain::Session>(context_, *this, supervisor_.requested_at().value());
  }

  Traits traits() const override { return {scope(), stop_signal_, ExitWait::endless}; }

  Result<drain::Sent> send(drain::SignalStep step, Signal signal) override {
    if (step == drain::SignalStep::stop) return hand_over(supervisor_.send_stop_signal(), signal);
    if (step == drain::SignalStep::final) return hand_over(supervisor_.send_final_signal(), signal);
    return hand_over(supervisor_.send_notify_signal(signal), signal);
  }

  /// Returns the processes that got the signal which the session asked for, so that it logs them.
  /// Any other signal that was sent is logged here.
  drain::Sent hand_over(const init::Descendants::Sent& sent, Signal asked_for) const {
    drain::Sent result;
    for (const auto& recipient : sent) {
      if (recipient.signal == asked_for) {
        result.pids.push_back(recipient.process.pid);
      } else {
        log_signal(recipient);
      }
    }
    return result;
  }

  void log_signal(const init::Recipient& sent) const {
    const pid_t pid = sent.process.pid;
    const auto name = signal_name(sent.signal);
    const auto text = pid < 0
                          ? fmt::format("sent {} to process group {}", name, -pid)
                          : fmt::format("sent {} to process {} ({})", name, pid, sent.process.name);
    if (options_.leftovers == init::LeftoverPolicy::stop) {
      context_.log.info("signal", text, {{"signal", name}, {"pid", pid}});
    } else if (options_.log.trace) {
      options_.log.trace(text);  // In dumb-init's place, we are as quiet as it is.
    }
  }

  const init::Options options_;
  const Settings& settings_;
  const Plan& given_;
  /// The same as `given_`, until `--preset auto` has chosen at the stop request.
  Plan plan_;
  drain::Context context_;
  init::Supervisor supervisor_;
  sys::Fd ready_listener_;
  sys::Ticket retry_;
  /// The signal that the drain speaks of. A wrapper or a second server may get another.
  Signal stop_signal_ = no_signal;
  // These are on the heap, so that an init which is never asked to stop touches none of their
  // memory.
  std::unique_ptr<ready::ReadyPort> ready_port_;
  std::unique_ptr<drain::Session> session_;
};

}  // namespace

int run(const init::Options& options, const Settings& settings, const Plan& plan,
        report::Log& log) {
  auto ready_listener = plan.ready_port ? ready::open_ready_port(*plan.ready_port) : sys::Fd{};
  if (!plan.mark_file.empty()) {
    if (const auto removed = ready::remove_mark(plan.mark_file); !removed) {
      throw Fatal(ExitCode::failed, "--mark-file: " + removed.error() + "; give a writable path");
    }
  }
  return Wrapper{options, settings, plan, log, std::move(ready_listener)}.run();
}

}  // namespace ebbtide::commands
