#include "ebbtide/stop/init/supervisor.hpp"

#include <sys/prctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstring>
#include <new>

#include <fmt/format.h>

#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/sys/process.hpp"
#include "ebbtide/stop/init/inheritance.hpp"
#include "ebbtide/stop/recognition/choice.hpp"

namespace ebbtide::init {
namespace {

/// Changes this thread only. The C library's seteuid would signal the other threads.
bool set_effective_user(uid_t user) { return ::syscall(SYS_setresuid, -1, user, -1) == 0; }

/// A container often keeps CAP_SETUID, for its server to drop privileges, but not CAP_KILL. Root
/// can then signal that server only as the server's own user. `send` returns 0 or the errno.
int retry_as_owner(pid_t pid, auto send) {
  const int error = send();
  if (error != EPERM || ::getuid() != 0 || ::geteuid() != 0 || !sys::proc_is_usable()) return error;
  const auto status = sys::read_proc(pid, "status");
  auto users = sys::status_field(status, "Uid");
  const auto owner = parse_integer<uid_t>(take_word(users));
  if (!owner || !set_effective_user(*owner)) return error;
  const int second_error = send();
  set_effective_user(0);
  return second_error;
}

/// The child has not been reaped, so its PID is enough. This allocates only if it is denied.
int signal_child(pid_t child, Signal signal, bool group) {
  return retry_as_owner(child, [&] {
    // The kernel calls a signal to a group a success if any one member got it.
    const bool as_group = group && ::getpgid(child) == child && ::kill(child, 0) == 0;
    return (as_group && ::kill(-child, signal) == 0) || ::kill(child, signal) == 0 ? 0 : errno;
  });
}

int signal_descendant(const sys::ProcessInfo& process, Signal signal) {
  const auto held = sys::Process::open(process);
  return held ? retry_as_owner(process.pid, [&] { return held->send(signal); }) : ESRCH;
}

}  // namespace

Supervisor::Supervisor(sys::Loop& loop, sys::Reaper& reaper, const InitOptions& options,
                       Shutdown& shutdown)
    : loop_(loop),
      reaper_(reaper),
      options_(options),
      log_(options.log),
      shutdown_(shutdown),
      terminal_(options.terminal),
      subscription_(
          reaper, [this](pid_t pid, sys::WaitStatus status) { on_child(pid, status); },
          [&shutdown](bool children_left) { shutdown.reaped(children_left); }),
      handler_(loop.on_signals(sys::SignalSet::all(),
                               [this](const sys::Delivery& delivery) { on_signal(delivery); })) {}

void Supervisor::start() {
  const auto& name = options_.command.front();
  if (options_.subreaper) ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  if (const Signal signal = options_.parent_death_signal) ::prctl(PR_SET_PDEATHSIG, signal);
  const auto spawned = sys::spawn(options_.command, {.placement = options_.placement,
                                                     .terminal = terminal_.prepare(),
                                                     .pass_sockets = true,
                                                     .shell_fallback = options_.shell_fallback});
  if (spawned.pid < 0) {
    const auto& [not_found, denied, other] = options_.start_statuses;
    const int error = spawned.error;
    shutdown_.failed_to_start(error == ENOENT ? not_found : error == EACCES ? denied : other);
    log_.error(fmt::format("cannot run {}: {}; {}", name, std::strerror(error),
                           error == ENOENT
                               ? "check its name, PATH, and that its interpreter is installed"
                               : "check that it is a program which this user may run"));
    return;
  }
  shutdown_.started(spawned.pid);
  terminal_.started(spawned.pid);
  release_inherited_descriptors();
  if (options_.leave_directory && ::chdir("/") != 0) log_.warn("cannot move to /");
  if (log_.trace) log_.trace(fmt::format("started {} as process {}", name, spawned.pid));
}

void Supervisor::turn(Instant limit) {
  const auto wake = shutdown_.next_wake();
  if (wake > sys::now()) return loop_.run_once(std::min(wake, limit));
  const auto family = shutdown_.needs_family() ? look() : Family{};
  for (const auto& action : shutdown_.advance(sys::now(), family)) {
    if (carry_out(action)) log_.sent(action.process, action.signal);
  }
}

sys::ProcessTable Supervisor::read_ahead() {
  constexpr std::size_t per_slice = 100;
  auto table = sys::list_processes([&](pid_t, std::uint64_t, const auto& listed) {
    if (listed.size() % per_slice == per_slice - 1) loop_.run_once(sys::now());
    return nullptr;
  });
  memory_ = ProcessMemory{table, ::getpid()};
  return table;
}

Family Supervisor::look() const {
  return family_in(sys::list_processes(std::bind_front(&ProcessMemory::recall, &memory_)));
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
  const auto family = look();
  std::vector<pid_t> pids;
  pids.reserve(family.descendants.size() + 1);  // Nothing may throw between two signals.
  for (const auto& action : shutdown_.take_step(sys::now(), step, signal, family)) {
    if (!carry_out(action)) continue;
    action.signal == signal ? pids.push_back(action.process.pid)
                            : log_.sent(action.process, action.signal);
  }
  return pids;
}

bool Supervisor::carry_out(const Instruction& action) try {
  const auto& [process, signal, to_group, warning] = action;
  if (signal == no_signal) {
    log_.warn(
        fmt::format(fmt::runtime(warning), options_.command.front(), process.pid, process.name));
    return false;
  }
  if (process.pid < 0) return ::kill(process.pid, signal) == 0;
  const int error = is_child(process.pid) ? signal_child(process.pid, signal, to_group)
                                          : signal_descendant(process, signal);
  if (error == EPERM) shutdown_.denied();
  if (error != 0 && error != ESRCH) {
    log_.error(fmt::format("cannot send {} to process {}: {}; give ebbtide CAP_KILL",
                           signal_name(signal), process.pid, std::strerror(error)));
  }
  return error == 0;
} catch (const std::bad_alloc&) {
  return false;  // The actions after this one must still be carried out.
}

void Supervisor::on_signal(const sys::Delivery& delivery) {
  if (terminal_.take_expected(delivery.signal)) return;
  if (stops_a_server(delivery.signal)) shutdown_.add_stop_request(delivery.signal);
  if (shutdown_.receive(sys::now(), delivery)) forward(delivery.signal);
}

bool Supervisor::stops_a_server(Signal signal) const try {
  const Signal meant = options_.signals.rewritten(signal);
  return options_.stops_on_server_signals && !shutdown_.is_stop_request(signal) &&
         std::ranges::count(presets, meant, &Preset::signal) > 0 &&
         recognition::stops_a_server_in(look().programs, meant);
} catch (const std::bad_alloc&) {
  return false;  // The signal must not be lost, so it is forwarded.
}

void Supervisor::forward(Signal signal) {
  const Signal rewritten = options_.signals.rewritten(signal);
  if (rewritten != no_signal && shutdown_.child_runs()) {
    if (const int error = signal_child(shutdown_.child(), rewritten, options_.group)) {
      log_.warn(fmt::format("cannot forward {} to process {}: {}", signal_name(rewritten),
                            shutdown_.child(), std::strerror(error)));
    } else if (log_.trace) {
      log_.trace("forwarded " + signal_name(rewritten));
    }
  }
  if (options_.suspend_self_on.has(signal)) ::kill(::getpid(), SIGSTOP);
}

void Supervisor::on_child(pid_t pid, sys::WaitStatus status) {
  const bool was_child = is_child(pid);
  if (status.stopped_by() != no_signal) {
    const bool resumed = was_child && terminal_.child_suspended(status.stopped_by());
    if (resumed && log_.trace) log_.trace("sent CONT to the child's group");
    return;
  }
  shutdown_.ended(pid, status);
  if (was_child && log_.trace) log_.trace("the child " + status.describe());
  if (!was_child && log_.reaped_orphan) log_.reaped_orphan(pid);
}

}  // namespace ebbtide::init
