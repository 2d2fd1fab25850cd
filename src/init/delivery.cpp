#include "ebbtide/init/delivery.hpp"

#include <sys/syscall.h>

#include "ebbtide/core/text.hpp"
#include "ebbtide/sys/process.hpp"

namespace ebbtide::init {
namespace {

/// Changes this thread only. The C library's seteuid would signal the other threads.
bool set_effective_user(uid_t user) { return ::syscall(SYS_setresuid, -1, user, -1) == 0; }

/// A container often keeps CAP_SETUID, for its server to drop privileges, but not CAP_KILL. Root
/// can then signal that server only as the server's own user.
template <typename Send>
int retry_as_owner(pid_t pid, Send send) {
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

}  // namespace

int signal_child(pid_t child, Signal signal, bool group) {
  return retry_as_owner(child, [&] {
    // The kernel calls a signal to a group a success if any one member got it.
    if (group && ::getpgid(child) == child && ::kill(child, 0) == 0 &&
        ::kill(-child, signal) == 0) {
      return 0;
    }
    return ::kill(child, signal) == 0 ? 0 : errno;
  });
}

int signal_descendant(const sys::ProcessInfo& process, Signal signal) {
  const auto held = sys::Process::open(process);
  if (!held) return ESRCH;
  return retry_as_owner(process.pid, [&] { return held->send(signal); });
}

}  // namespace ebbtide::init
