#pragma once

#include "ebbtide/base/report/log.hpp"
#include "ebbtide/base/sys/proc.hpp"

/// Helpers for a preStop hook, which runs inside the server's container.
namespace ebbtide::drain {

/// Copies the log to the standard output of the container's main process, if we have permission.
/// The kubelet discards a hook's own output.
void mirror_to_container_log(report::Log& log);

/// Warns if `ebbtide run` wraps the server already.
void warn_if_wrapped(const sys::ProcessTable& processes, report::Log& log);

}  // namespace ebbtide::drain
