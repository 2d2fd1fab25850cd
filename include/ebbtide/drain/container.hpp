#pragma once

#include "ebbtide/report/log.hpp"

/// What a preStop hook does about the container that it runs in.
namespace ebbtide::drain {

/// The kubelet discards a hook's output, so copy the log to that of the container's main process,
/// where we may.
void mirror_to_container_log(report::Log& log);

/// Warns if `ebbtide run` wraps the server already.
void warn_if_wrapped(report::Log& log);

}  // namespace ebbtide::drain
