#include "ebbtide/init/supervisor.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "ebbtide/core/engine.hpp"
#include "ebbtide/init/delivery.hpp"
#include "ebbtide/init/inheritance.hpp"

namespace ebbtide::init {

Supervisor::Supervisor(sys::Loop& loop, sys::Reaper& reaper, const Options& options,
                       const Timing& timing)
    : loop_(loop),
      options_(options),
      timing_(timing),
      terminal_(options.terminal),
      descendants_(options, reaper),
      handler_(loop.on_signals(sys::SignalSet::all(),
                               [this](const sys::Delivery& delivery) { on_signal(delivery); })) {
  reaper.on_other = [this](pid_t pid, sys::WaitStatus status) { on_child(pid, status); };
  reaper.on_round = [this](bool children_left) { on_round(children_left); };
}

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
  let_go_of_inheritance();
  if (options_.leave_directory && ::chdir("/") != 0) options_.log.warn("cannot move to /");
  if (options_.log.trace) {
    options_.log.trace(fmt::format("started {} as process {}", options_.command.front(), child_));
  }
}

int Supervisor::exit_status() const {
  const int status = status_.value_or(static_cast<int>(ExitCode::failed));
  const auto& successes = options_.success_exits;
  return std::count(successes.begin(), successes.end(), status) > 0 ? 0 : status;
}

void Supervisor::on_signal(const sys::Delivery& delivery) {
  const bool was_draining = requested_at_.has_value();
  const int earlier_interrupts = interrupts_;
  if (!absorb(delivery)) return forward(delivery.signal);
  if (!was_draining && requested_at_) return on_stop_request(stop_signal_);
  if (interrupts_ > earlier_interrupts && interrupts_ > 1) on_hurry();
}

bool Supervisor::absorb(const sys::Delivery& delivery) {
  const Signal signal = delivery.signal;
  if (signal == SIGCHLD || delivery.self_inflicted || terminal_.swallows(signal)) return true;
  const auto& rules = options_.signals;
  if (!rules.requests_stop(signal)) {
    return requested_at_ && stop_signal_ != no_signal && rules.rewritten(signal) == stop_signal_;
  }
  // A resize is no request, and forwarding it would stop the server undrained.
  if (signal == SIGWINCH && delivery.from_terminal) return true;
  // Leftovers have had their signal, and their time is running.
  if (status_ && !requested_at_) return true;
  if (signal == SIGINT) ++interrupts_;
  if (!requested_at_) {
    requested_at_ = sys::now();
    stop_signal_ = rules.stop_signal(signal);
  }
  return true;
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

std::vector<pid_t> Supervisor::send_stop_signal() {
  return status_ ? std::vector<pid_t>{} : descendants_.stop_child(child_, stop_signal_);
}

std::vector<pid_t> Supervisor::send_final_signal() {
  if (options_.final_signal == no_signal || std::exchange(final_signal_sent_, true)) return {};
  return descendants_.signal_again(status_ ? -1 : child_, options_.final_signal);
}

void Supervisor::on_child(pid_t pid, sys::WaitStatus status) {
  const bool is_child = pid == child_ && !status_;
  if (status.stopped_by() != no_signal) {
    if (is_child) terminal_.child_suspended(status.stopped_by());
  } else if (is_child) {
    status_ = status.exit_status();
    if (options_.log.trace) options_.log.trace("the child " + status.describe());
  } else if (options_.log.reaped_orphan) {
    options_.log.reaped_orphan(pid);
  }
}

void Supervisor::on_round(bool children_left) {
  if (!status_ || finished_) return;
  if (options_.leftovers == LeftoverPolicy::signal_group) {
    ::kill(-child_, options_.signals.rewritten(SIGTERM));
  }
  finished_ = options_.leftovers != LeftoverPolicy::stop || !children_left ||
              !descendants_.stop_leftovers(child_, leftover_signal());
  if (!finished_ && !std::exchange(timing_leftovers_, true)) time_leftovers();
}

void Supervisor::time_leftovers() {
  const auto now = sys::now();
  leftover_timer_ =
      loop_.at(requested_at_ ? *requested_at_ + timing_.end() : now + timing_.exit_timeout,
               [this] { give_up_on_leftovers(); });
  // A script that exits may or may not have passed the signal on. So its server gets all the time
  // that it can before what may be a second signal, and some time after what may be the first.
  const auto doubt = std::max(now + timing_.exit_timeout / 2,
                              requested_at_ ? *requested_at_ + timing_.deadline : now);
  spare_timer_ = loop_.at(doubt, [this] {
    descendants_.spare_no_longer();
    on_round(true);
  });
}

void Supervisor::give_up_on_leftovers() {
  options_.log.warn("processes that the child left behind are out of time; see --exit-timeout");
  for (const pid_t pid : send_final_signal()) {
    options_.log.warn(
        fmt::format("sent {} to process {}", signal_name(options_.final_signal), pid));
  }
  leftover_timer_ = loop_.after(options_.final_signal != no_signal ? final_signal_grace : 0s,
                                [this] { finished_ = true; });
}

void Supervisor::carry_on_alone() noexcept {
  bool told = descendants_.child_is_told();
  const bool tells_group =
      !told && !status_ && !options_.group && options_.leftovers == LeftoverPolicy::stop;
  std::optional<Instant> exited_at;
  for (;;) {
    int raw = 0;
    pid_t pid = 0;
    while ((pid = ::waitpid(-1, &raw, WNOHANG | __WALL)) > 0) {
      if (pid == child_ && !status_) status_ = sys::WaitStatus{raw}.exit_status();
    }
    const auto now = sys::now();
    std::optional<Instant> wake;
    if (status_) {
      // A server behind a shell is most likely in that shell's group.
      if (!exited_at && tells_group) ::kill(-child_, leftover_signal());
      exited_at = exited_at.value_or(now);
      wake = requested_at_ ? *requested_at_ + timing_.end() : *exited_at + timing_.exit_timeout;
      if (pid < 0 || options_.leftovers != LeftoverPolicy::stop || now >= *wake) return;
    } else if (requested_at_ && !final_signal_sent_) {
      wake = *requested_at_ + (told ? timing_.end() : timing_.delay);
      if (now >= *wake) {
        final_signal_sent_ = std::exchange(told, true);
        ::kill(options_.group ? -child_ : child_,
               final_signal_sent_ ? options_.final_signal : stop_signal_);
      }
    }
    const auto delivery =
        sys::take_signal(sys::SignalSet::all(), wake ? std::optional{*wake - now} : std::nullopt);
    if (delivery && !absorb(*delivery) && !status_) {
      ::kill(options_.group ? -child_ : child_, options_.signals.rewritten(delivery->signal));
    }
  }
}

}  // namespace ebbtide::init
