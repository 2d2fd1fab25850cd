#pragma once

#include "ebbtide/sys/proc.hpp"

namespace ebbtide::init {

bool is_shell(const sys::ProcessInfo& process);

struct Recipients {
  sys::ProcessTable now;
  /// Those that a script is presumed to tell itself, and those that read a server's output.
  sys::ProcessTable spared;
};

/// Who is to get a stop signal that is meant for `process`: itself, and if it is a shell that
/// will not pass the signal on, the programs that it runs.
Recipients find_recipients(const sys::ProcessTable& table, const sys::ProcessInfo& process,
                           Signal signal);

}  // namespace ebbtide::init
