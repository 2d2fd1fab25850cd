#include "ebbtide/init/supervisor.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <new>
#include <utility>

#include <fmt/format.h>

#include "ebbtide/core/engine.hpp"
#include "ebbtide/init/delivery.hpp"
#include "ebbtide/init/inheritance.hpp"

namespace ebbtide::init {

using Route = SignalRouter::Route;

Supervisor::Supervisor(sys::Loop& loop, sys::Reaper& reaper, const Options& options,
                       const Timing& timing, Callbacks callbacks)
    : loop_(loop),
      options_(options),
      timing_(timing),
      callbacks_(std::move(callbacks)),
      terminal_(options.terminal),
      router_(options.signals),
      processes_(loop),
      descendants_(loop, reaper, processes_, options, [this] { signal_remaining(Attempt::first); }),
      subscription_(
          reaper, [this](pid_t pid, sys::WaitStatus status) { on_child(pid, status); },
          [this](bool children_left) { on_reaped(children_left); }),
      handler_(loop.on_signals(sys::SignalSet::all(),
                               [this](const sys::Delivery& delivery) { on_signal(delivery); })) {}

void Supervisor::start() {
  if (options_.subreaper) ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  if (options_.parent_death_signal != no_signal) {
    ::prctl(PR_SET_PDEATHSIG, options_.parent_death_signal);
  }
  const auto spawned = sys::spawn(options_.command, {.placement = options_.placement,
                                                     .terminal = terminal_.prepare(),
                                                     .pass_sockets = true,
                                                     .shell_fallback = options_.shell_fallback});
  if (spawned.pid < 0) {
    const auto& [not_found, denied, other] = options_.start_statuses;
    status_ = spawned.error == ENOENT ? not_found : spawned.error == EACCES ? denied : other;
    finished_ = true;
    options_.log.error(fmt::format(
        "cannot run {}: {}; {}", options_.command.front(), std::strerror(spawned.error),
        spawned.error == ENOENT ? "check its name, PATH, and that its interpreter is installed"
                                : "check that it is a program which this user may run"));
    return;
  }
  child_ = spawned.pid;
  terminal_.started(child_);
  release_inherited_descriptors();
  if (options_.leave_directory && ::chdir("/") != 0) options_.log.warn("cannot move to /");
  if (options_.log.trace) {
    options_.log.trace(fmt::format("started {} as process {}", options_.command.front(), child_));
  }
}

int Supervisor::exit_status() const {
  const int status = status_.value_or(static_cast<int>(ExitCode::failed));
  const auto& successes = options_.success_exits;
  return std::ranges::count(successes, status) > 0 ? 0 : status;
}

void Supervisor::on_signal(const sys::Delivery& delivery) {
  const Signal signal = delivery.signal;
  try {
    if (!router_.is_stop_request(signal) && callbacks_.is_stop_request(signal)) {
      router_.add_stop_request(signal);
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    // The signal must not be lost. With no memory to look at the processes, it is forwarded.
  }
  switch (route(delivery)) {
    case Route::forward:
      return forward(signal);
    case Route::begin_stop:
      return begin_stop(signal);
    case Route::hurry:
      processes_.finish_reading_ahead();  // The drain may be waiting for that.
      return callbacks_.hurry();
    case Route::drop:
      return;
  }
}

void Supervisor::begin_stop(Signal request) {
  callbacks_.stop_requested();
  const auto begin_drain = [this, request] {
    method_ = callbacks_.choose_method(request, method_.signal);
    callbacks_.begin_drain();
  };
  if (callbacks_.method_needs_snapshot) return processes_.read_ahead(begin_drain);
  begin_drain();
  if (!descendants_.child_is_signalled()) processes_.read_ahead([] {});
}

Route Supervisor::route(const sys::Delivery& delivery) {
  if (terminal_.take_expected(delivery.signal)) return Route::drop;
  const auto route = router_.take(delivery, status_.has_value());
  if (route == Route::begin_stop) {
    requested_at_ = sys::now();
    method_.signal = router_.stop_signal();
  }
  return route;
}

void Supervisor::forward(Signal signal) {
  const Signal rewritten = options_.signals.rewritten(signal);
  if (rewritten != no_signal && !status_) {
    if (const int error = signal_child(child_, rewritten, options_.group)) {
      options_.log.warn(fmt::format("cannot forward {} to process {}: {}", signal_name(rewritten),
                                    child_, std::strerror(error)));
    } else if (options_.log.trace) {
      options_.log.trace("forwarded " + signal_name(rewritten));
    }
  }
  if (options_.suspend_self_on.has(signal)) ::kill(::getpid(), SIGSTOP);
}

Descendants::Sent Supervisor::send_notify_signal(Signal signal) const {
  return status_ ? Descendants::Sent{} : descendants_.notify(child_, signal);
}

Descendants::Sent Supervisor::send_stop_signal() {
  if (status_) return {};
  auto sent = descendants_.stop_child(child_, method_, Attempt::first);
  if (descendants_.is_uncertain()) limit_deferral();
  return sent;
}

Descendants::Sent Supervisor::send_final_signal() {
  if (options_.final_signal == no_signal || std::exchange(final_signal_sent_, true)) return {};
  return descendants_.signal_again(status_ ? -1 : child_, options_.final_signal);
}

void Supervisor::on_child(pid_t pid, sys::WaitStatus status) {
  const bool is_child = pid == child_ && !status_;
  if (status.killed_by() != no_signal) descendants_.note_killed(pid);
  if (status.stopped_by() != no_signal) {
    const bool resumed = is_child && terminal_.child_suspended(status.stopped_by());
    if (resumed && options_.log.trace) options_.log.trace("sent CONT to the child's group");
  } else if (is_child) {
    status_ = status.exit_status();
    if (options_.log.trace) options_.log.trace("the child " + status.describe());
  } else if (options_.log.reaped_orphan) {
    options_.log.reaped_orphan(pid);
  }
}

void Supervisor::on_reaped(bool children_left) {
  if (!status_ || finished_) return;
  processes_.finish_reading_ahead();  // The drain may be waiting for that, to choose the method.
  if (options_.leftovers == LeftoverPolicy::signal_group) {
    const Signal signal = options_.signals.rewritten(SIGTERM);
    if (signal != no_signal && ::kill(-child_, signal) == 0) report({{{.pid = -child_}, signal}});
  }
  finished_ =
      options_.leftovers != LeftoverPolicy::stop || !children_left || !descendants_.any_left();
  if (finished_ || (!has_leftovers_ && follow_daemon())) return;
  if (!std::exchange(has_leftovers_, true)) begin_leftovers();
  signal_remaining(Attempt::first);
}

bool Supervisor::follow_daemon() {
  // A job may leave a server running too, as `redis-server --daemonize yes; pytest` does, and
  // must still end. So the command has to be that server itself.
  const auto* const preset = recognition::identify(options_.command).preset;
  if (preset == nullptr || status_ != 0 || requested_at_) return false;
  for (const auto& leftover : snapshot()) {
    if (leftover.known->preset != preset) continue;
    child_ = leftover.process.pid;
    status_.reset();
    options_.log.warn(fmt::format("{} has moved to the background; supervising it as process {}",
                                  preset->name, child_));
    return true;
  }
  return false;
}

void Supervisor::begin_leftovers() {
  leftover_timer_ = loop_.at(end_of_leftovers(timing_, requested_at_, sys::now()),
                             [this] { give_up_on_leftovers(); });
  limit_deferral();
  if (status_ == 0 && !requested_at_) {
    options_.log.warn(
        fmt::format("{} has exited and left processes running, which are stopped now; if it is a "
                    "server that moves to the background, make it stay in the foreground",
                    options_.command.front()));
  }
  for (const auto& process : descendants_.deferred_leftovers()) {
    options_.log.warn(
        fmt::format("process {} ({}) has outlived a parent that may have passed the signal on, so "
                    "it is signalled only if it still runs at the deadline; start it with exec",
                    process.pid, process.name));
  }
}

void Supervisor::signal_remaining(Attempt attempt) {
  report(status_ ? descendants_.stop_leftovers(child_, method_)
                 : descendants_.stop_child(child_, method_, attempt));
}

void Supervisor::limit_deferral() {
  deferral_timer_ = loop_.at(end_of_deferral(timing_, requested_at_, sys::now()), [this] {
    descendants_.end_deferral();
    signal_remaining(Attempt::last);
  });
}

void Supervisor::give_up_on_leftovers() {
  options_.log.warn("processes that the child left behind are out of time; see --exit-timeout");
  report(send_final_signal());
  leftover_timer_ = loop_.after(options_.final_signal != no_signal ? final_signal_grace : 0s,
                                [this] { finished_ = true; });
}

void Supervisor::report(const Descendants::Sent& sent) const {
  for (const auto& recipient : sent) callbacks_.sent(recipient);
}

void Supervisor::supervise_without_loop(
    const std::function<void(std::string_view)>& report) noexcept {
  const auto send = [&](bool group, Signal signal) {
    if (signal == no_signal || ::kill(group ? -child_ : child_, signal) != 0) return;
    std::array<char, 64> line{};
    // A signal's name is short enough for std::string to hold it without allocating.
    const auto written = fmt::format_to_n(line.data(), line.size(), "sent {} to process {}{}",
                                          signal_name(signal), group ? "group " : "", child_);
    report({line.data(), written.out});
  };
  bool signalled = descendants_.child_is_signalled();
  // A server behind a shell is most likely in that shell's process group.
  const bool signals_leftovers =
      !signalled && !status_ && !options_.group && options_.leftovers == LeftoverPolicy::stop;
  std::optional<Instant> give_up_at;
  for (;;) {
    int raw = 0;
    pid_t pid = 0;
    while ((pid = ::waitpid(-1, &raw, WNOHANG | __WALL)) > 0) {
      if (pid == child_ && !status_) status_ = sys::WaitStatus{raw}.exit_status();
    }
    const auto now = sys::now();
    std::optional<Instant> wake;
    if (status_) {
      if (!give_up_at && signals_leftovers) send(true, method_.signal);
      wake = give_up_at = give_up_at.value_or(end_of_leftovers(timing_, requested_at_, now));
      if (pid < 0 || options_.leftovers != LeftoverPolicy::stop || now >= *wake) return;
    } else if (requested_at_ && !final_signal_sent_) {
      wake = *requested_at_ + (signalled ? timing_.end() : timing_.unproven_settle_end());
      if (now >= *wake) {
        final_signal_sent_ = std::exchange(signalled, true);
        send(options_.group, final_signal_sent_ ? options_.final_signal : method_.signal);
      }
    }
    const auto delivery =
        sys::take_signal(sys::SignalSet::all(), wake ? std::optional{*wake - now} : std::nullopt);
    if (delivery && route(*delivery) == Route::forward && !status_) {
      ::kill(options_.group ? -child_ : child_, options_.signals.rewritten(delivery->signal));
    }
  }
}

}  // namespace ebbtide::init
