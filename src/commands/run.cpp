#include <array>
#include <memory>
#include <utility>

#include <fmt/format.h>

#include "ebbtide/commands/auto_preset.hpp"
#include "ebbtide/commands/local.hpp"
#include "ebbtide/stop/drain/session.hpp"
#include "ebbtide/stop/drain/system_surroundings.hpp"
#include "ebbtide/stop/init/supervisor.hpp"
#include "ebbtide/stop/ready/mark_file.hpp"
#include "ebbtide/stop/ready/ready_port.hpp"

namespace ebbtide::commands {
namespace {

/// A terminal sends WINCH to its foreground group at each resize, and WINCH stops Apache httpd. So
/// a child that may be such a server starts in the background.
init::InitOptions shield_from_resizes(init::InitOptions options, const Plan& plan) {
  using init::TerminalPolicy;
  const bool stops = options.signals.stop_signal(SIGTERM) == SIGWINCH;
  if (options.terminal == TerminalPolicy::surrender) {
    if (stops) options.terminal = TerminalPolicy::leave;
  } else if (options.terminal != TerminalPolicy::leave && (stops || plan.recognises)) {
    options.terminal = TerminalPolicy::lend_on_demand;
  }
  return options;
}

/// Runs the supervisor and the ready port, and the drain that a stop request begins.
class Wrapper final : public drain::Backend {
 public:
  Wrapper(const init::InitOptions& options, const Settings& settings, const Plan& plan,
          report::Log& log, sys::Fd ready_listener)
      : options_(shield_from_resizes(options, plan)),
        settings_(settings),
        given_(plan),
        plan_(plan),
        log_(log),
        surroundings_(plan_, log),
        shutdown_(options_, plan_.timing),
        supervisor_(surroundings_.loop(), surroundings_.reaper(), options_, shutdown_),
        ready_listener_(std::move(ready_listener)) {
    options_.stops_on_server_signals = plan.recognises && settings.values.signals.stop_on.empty();
    options_.log.sent = [this](const auto& process, Signal signal) {
      has_signalled_leftover_ |= !shutdown_.child_runs();
      last_logged_signal_ = signal;
      log_signal(process, signal);
    };
  }

  /// Returns the exit status.
  int run() {
    while (!shutdown_.finished()) {
      try {
        shutdown_.child() < 0 ? supervisor_.start() : turn();
      } catch (const std::exception& error) {
        if (shutdown_.child() < 0) throw;
        recover(error);  // If we died, the container would die with us.
      }
    }
    return shutdown_.exit_status();
  }

 private:
  void turn() {
    const bool awaits_probes = ready_listener_ && !ready_port_;
    if (awaits_probes && sys::now() >= probes_from_) return answer_probes();
    supervisor_.turn(awaits_probes ? probes_from_ : Instant::max());
    if (!shutdown_.requested_at() || shutdown_.has_lost_drain()) return;
    if (!session_) begin_drain();
    if (std::exchange(has_signalled_leftover_, false)) session_->feed(LeftoverSignalled{});
    while (shutdown_.take_hurry()) session_->feed(Hurried{});
    if (shutdown_.finished()) session_->feed(BackendExited{});
  }

  void recover(const std::exception& error) noexcept {
    ready_port_.reset();
    ::kill(::getpid(), SIGCHLD);  // A round of reaping may have been cut short.
    if (shutdown_.child_runs() && !shutdown_.requested_at()) {
      // A probe that fails for lack of memory must not leave the pod unready for good.
      probes_from_ = sys::now() + 1s;
      return log_.last_resort(error.what(), ready_listener_ ? "; --ready-port starts anew" : "");
    }
    session_.reset();
    ready_listener_ = {};
    shutdown_.lose_drain();
    log_.last_resort(error.what(), "; supervising on, but a drain is now only a fixed wait");
  }

  sys::Scope scope() const { return {sys::Scope::Kind::child, shutdown_.child()}; }

  void answer_probes() {
    // It keeps to the given plan, because `plan_` may be replaced while it is in use.
    ready_port_ = std::make_unique<ready::ReadyPort>(surroundings_.loop(), log_, ready_listener_,
                                                     given_, scope(), surroundings_.own_sockets());
  }

  void begin_drain() {
    if (ready_listener_ && !ready_port_) answer_probes();
    if (ready_port_) ready_port_->begin_draining();
    const auto processes = supervisor_.read_ahead();
    auto method = shutdown_.method();
    const auto programs = supervisor_.family_in(processes).programs;
    if (given_.recognises) {
      recognise(programs, method);
    } else {
      follow_named_preset(programs, settings_, method.shell_signal(), plan_);
    }
    advise(programs, plan_, method, log_);
    method.proxies_first = plan_.order == Order::signal_first;
    shutdown_.use(method);
    session_ = std::make_unique<drain::Session>(surroundings_.context(), *this,
                                                shutdown_.requested_at().value());
  }

  void recognise(std::span<const recognition::Program> programs, init::StopMethod& method) {
    method.per_server = !options_.signals.overrides_preset(shutdown_.request());
    const auto choice =
        recognition::choose_preset(programs, recognition::Sender::ebbtide, method.signal);
    const bool is_servers = method.per_server && choice.server != nullptr;
    const Signal signal = is_servers ? choice.preset.signal : method.signal;
    auto plan = plan_for(choice, settings_, given_, log_);
    if (!plan) return;
    plan_ = std::move(*plan);
    log_choice(choice, plan_, signal, log_);
    method.signal = signal;
    // A process group gets one signal for all its members, which must be the server's.
    if (options_.group) method.plain = signal;
  }

  Traits traits() const override { return {scope(), shutdown_.method().signal, ExitWait::endless}; }

  Result<drain::Sent> send(SignalStep step, Signal signal) override {
    last_logged_signal_ = no_signal;
    auto pids = supervisor_.take_step(step, signal);
    return drain::Sent{.pids = std::move(pids), .substitute = last_logged_signal_};
  }

  void log_signal(const sys::ProcessInfo& process, Signal signal) const noexcept {
    const pid_t pid = process.pid;
    const auto name = signal_name(signal);  // It is short enough to need no memory.
    std::array<char, 64> buffer{};
    auto* const end = fmt::format_to_n(buffer.data(), buffer.size(), "sent {} to process {}{}",
                                       name, pid < 0 ? "group " : "", std::abs(pid))
                          .out;
    const std::string_view text{buffer.data(), end};
    try {
      if (shutdown_.has_lost_drain()) return log_.last_resort(text, "");
      const auto line =
          process.name.empty() ? std::string{text} : fmt::format("{} ({})", text, process.name);
      if (options_.leftovers == init::LeftoverPolicy::stop) {
        log_.info("signal", line, {{"signal", name}, {"pid", pid}});
      } else if (options_.log.trace) {
        options_.log.trace(line);  // In dumb-init's place, we are as quiet as it is.
      }
    } catch (const std::exception&) {
      log_.last_resort(text, "");
    }
  }

  init::InitOptions options_;
  const Settings& settings_;
  const Plan& given_;
  /// The same as `given_`, until `--preset auto` has chosen at the stop request.
  Plan plan_;
  report::Log& log_;
  drain::SystemSurroundings surroundings_;
  init::Shutdown shutdown_;
  init::Supervisor supervisor_;
  bool has_signalled_leftover_ = false;  ///< The session has not heard of it yet.
  Signal last_logged_signal_ = no_signal;
  sys::Fd ready_listener_;
  Instant probes_from_;  ///< When the ready port may start, or start again after a failure.
  // These are on the heap, so that an init which is never asked to stop touches none of their
  // memory.
  std::unique_ptr<ready::ReadyPort> ready_port_;
  std::unique_ptr<drain::Session> session_;
};

}  // namespace

int run(const init::InitOptions& options, const Settings& settings, const Plan& plan,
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
