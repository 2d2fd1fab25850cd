#pragma once

#include "ebbtide/base/core/exit.hpp"
#include "ebbtide/base/sys/socket_walk.hpp"
#include "ebbtide/stop/drain/backend.hpp"
#include "ebbtide/stop/engine/judge.hpp"
#include "ebbtide/stop/traffic/backend_sockets.hpp"
#include "ebbtide/stop/traffic/schedule.hpp"

/// The choices that a drain makes around its engine. All are pure.
namespace ebbtide::drain {

/// Whether there are ports or processes that say which sockets are the backend's.
bool names_sockets(const Plan& plan, sys::Scope scope);

Rules make_rules(const Plan& plan, const Backend::Traits& backend);

/// What is known about a source that has just failed to give the count.
struct SourceFailure {
  ErrorKind kind = ErrorKind::other;
  bool is_local_page = false;  ///< It is a page that is served from this network namespace.
  bool has_answered = false;   ///< It has given a count before.
  bool is_signalled = false;   ///< The backend has had its stop signal or stop call.
};

/// Whether the kernel's count replaces that of a source for as long as it fails.
bool kernel_stands_in(const Plan& plan, const SourceFailure& failure,
                      const traffic::BackendSockets& sockets);

/// How closely the kernel's sockets are to be watched, in the engine's present state.
traffic::Schedule make_schedule(const Plan& plan, const Engine& engine, const TrafficReport& latest,
                                bool may_die_with_backend);

/// How long `drain` waits for its target to exit.
ExitWait exit_wait_of_hook(const Plan& plan);

/// The exit code of `drain`, unless it was interrupted.
ExitCode exit_code(const Plan& plan, const Judgement& result);

}  // namespace ebbtide::drain
