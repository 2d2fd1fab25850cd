#include "ebbtide/init/supervisor.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <cstring>
#include <new>

#include <fmt/format.h>

#include "ebbtide/init/delivery.hpp"
#include "ebbtide/init/inheritance.hpp"
#include "ebbtide/recognition/choice.hpp"

namespace ebbtide::init {

using Kind = Action::Kind;

Supervisor::Supervisor(sys::Loop& loop, sys::Reaper& reaper, const Options& options,
                       Shutdown& shutdown)
    : loop_(loop),
      reaper_(reaper),
      options_(options),
      shutdown_(shutdown),
      terminal_(options.terminal),
      subscription_(
          reaper, [this](pid_t pid, sys::WaitStatus status) { on_child(pid, status); },
          [&shutdown](bool children_left) { shutdown.reaped(children_left); }),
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
    const int error = spawned.error;
    shutdown_.failed_to_start(error == ENOENT ? not_found : error == EACCES ? denied : other);
    options_.log.error(
        fmt::format("cannot run {}: {}; {}", options_.command.front(), std::strerror(error),
                    error == ENOENT ? "check its name, PATH, and that its interpreter is installed"
                                    : "check that it is a program which this user may run"));
    return;
  }
  shutdown_.started(spawned.pid);
  terminal_.started(spawned.pid);
  release_inherited_descriptors();
  if (options_.leave_directory && ::chdir("/") != 0) options_.log.warn("cannot move to /");
  if (options_.log.trace) {
    options_.log.trace(
        fmt::format("started {} as process {}", options_.command.front(), spawned.pid));
  }
}

void Supervisor::turn(Instant limit) {
  const auto wake = shutdown_.next_wake();
  if (wake > sys::now()) return loop_.run_once(std::min(wake, limit));
  const auto family = shutdown_.needs_family() ? family_in(processes_.list()) : Family{};
  for (const auto& action : shutdown_.advance(sys::now(), family)) {
    if (carry_out(action)) options_.log.sent(action.process, action.signal);
  }
}

sys::ProcessTable Supervisor::read_ahead() {
  return processes_.read_ahead([this] { loop_.run_once(sys::now()); });
}

Family Supervisor::family_in(const sys::ProcessTable& table) const {
  const sys::ProcessTree tree{table};
  auto children = tree.children_of(::getpid());
  std::erase_if(children, [&](const auto& child) { return reaper_.expects(child.pid); });
  Family family{!table.empty(), tree.descendants_of(::getpid()), !children.empty()};
  std::erase_if(children, [&](const auto& child) {
    return child.has_exited() || !shutdown_.needs_tree(child);
  });
  family.programs = recognition::take_snapshot(table, children);
  return family;
}

std::vector<pid_t> Supervisor::take_step(SignalStep step, Signal signal) {
  const auto family = family_in(processes_.list());
  std::vector<pid_t> pids;
  pids.reserve(family.descendants.size() + 1);  // Nothing may throw between two signals.
  for (const auto& action : shutdown_.take_step(sys::now(), step, signal, family)) {
    if (!carry_out(action)) continue;
    action.signal == signal ? pids.push_back(action.process.pid)
                            : options_.log.sent(action.process, action.signal);
  }
  return pids;
}

bool Supervisor::carry_out(const Action& action) try {
  const pid_t pid = action.process.pid;
  if (action.signal == no_signal) {
    warn(action);
    return false;
  }
  if (action.kind == Kind::signal_group) return ::kill(pid, action.signal) == 0;
  const int error = action.kind == Kind::signal_descendant
                        ? signal_descendant(action.process, action.signal)
                        : signal_child(pid, action.signal, action.kind != Kind::signal_child);
  if (error == EPERM) shutdown_.denied();
  if (error != 0 && error != ESRCH) {
    options_.log.error(fmt::format("cannot send {} to process {}: {}; give ebbtide CAP_KILL",
                                   signal_name(action.signal), pid, std::strerror(error)));
  }
  return error == 0;
} catch (const std::bad_alloc&) {
  return false;  // The actions after this one must still be carried out.
}

void Supervisor::warn(const Action& action) const {
  const auto& command = options_.command.front();
  const auto& process = action.process;
  if (action.kind == Kind::warn_of_daemon) {
    options_.log.warn(fmt::format("{} has moved to the background; supervising it as process {}",
                                  process.name, process.pid));
  } else if (action.kind == Kind::warn_of_leftovers) {
    options_.log.warn(
        fmt::format("{} has exited and left processes running, which are stopped now; if it is a "
                    "server that moves to the background, make it stay in the foreground",
                    command));
  } else if (action.kind == Kind::warn_of_deferral) {
    options_.log.warn(
        fmt::format("process {} ({}) has outlived a parent that may have passed the signal on, so "
                    "it is signalled only if it still runs at the deadline; start it with exec",
                    process.pid, process.name));
  } else {
    options_.log.warn("processes that the child left behind are out of time; see --exit-timeout");
  }
}

void Supervisor::on_signal(const sys::Delivery& delivery) {
  if (terminal_.take_expected(delivery.signal)) return;
  if (stops_a_server(delivery.signal)) shutdown_.add_stop_request(delivery.signal);
  if (shutdown_.receive(sys::now(), delivery)) forward(delivery.signal);
}

bool Supervisor::stops_a_server(Signal signal) const try {
  const Signal meant = options_.signals.rewritten(signal);
  return options_.stops_on_server_signals && !shutdown_.is_stop_request(signal) &&
         recognition::stops_some_server(meant) &&
         recognition::stops_a_server_in(family_in(processes_.list()).programs, meant);
} catch (const std::bad_alloc&) {
  return false;  // The signal must not be lost, so it is forwarded.
}

void Supervisor::forward(Signal signal) {
  const Signal rewritten = options_.signals.rewritten(signal);
  if (rewritten != no_signal && shutdown_.child_runs()) {
    if (const int error = signal_child(shutdown_.child(), rewritten, options_.group)) {
      options_.log.warn(fmt::format("cannot forward {} to process {}: {}", signal_name(rewritten),
                                    shutdown_.child(), std::strerror(error)));
    } else if (options_.log.trace) {
      options_.log.trace("forwarded " + signal_name(rewritten));
    }
  }
  if (options_.suspend_self_on.has(signal)) ::kill(::getpid(), SIGSTOP);
}

void Supervisor::on_child(pid_t pid, sys::WaitStatus status) {
  const bool is_child = pid == shutdown_.child() && shutdown_.child_runs();
  if (status.stopped_by() != no_signal) {
    const bool resumed = is_child && terminal_.child_suspended(status.stopped_by());
    if (resumed && options_.log.trace) options_.log.trace("sent CONT to the child's group");
    return;
  }
  shutdown_.ended(pid, status);
  if (is_child && options_.log.trace) options_.log.trace("the child " + status.describe());
  if (!is_child && options_.log.reaped_orphan) options_.log.reaped_orphan(pid);
}

}  // namespace ebbtide::init
