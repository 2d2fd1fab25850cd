#pragma once

#include <sys/types.h>

#include "ebbtide/sys/proc.hpp"

/// Sending a signal to a descendant. These functions return 0 or the errno.
namespace ebbtide::init {

/// The child must not have been reaped, so that its PID cannot have been reused. With `group`, the
/// child's process group is signalled if it leads one. It allocates only if the signal is denied.
int signal_child(pid_t child, Signal signal, bool group);

/// For any other descendant. The result is ESRCH if its PID has been reused.
int signal_descendant(const sys::ProcessInfo& process, Signal signal);

}  // namespace ebbtide::init
