#pragma once

#include <sys/types.h>

#include "ebbtide/sys/proc.hpp"

/// Getting a signal to a descendant. These return 0 or the errno.
namespace ebbtide::init {

/// For a child that is not yet reaped, so that its PID cannot be another's. With `group` it falls
/// back to the child alone. It does not allocate, unless the signal is denied.
int signal_child(pid_t child, Signal signal, bool group);

/// Also wakes it, if it is suspended and so could not act on the signal.
int signal_descendant(const sys::ProcessInfo& process, Signal signal);

}  // namespace ebbtide::init
