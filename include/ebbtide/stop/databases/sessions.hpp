#pragma once

#include <memory>

#include "ebbtide/base/report/log.hpp"
#include "ebbtide/base/sys/reaper.hpp"
#include "ebbtide/base/sys/socket_owners.hpp"
#include "ebbtide/stop/plan/plan.hpp"
#include "ebbtide/stop/sources/source.hpp"

namespace ebbtide::databases {

enum class Mode { look, end_idle };

/// The source for a plan that asks a database for its sessions. The arguments must outlive it.
/// The plan's times count from this call.
std::unique_ptr<sources::Source> make_session_source(const Plan& plan, sys::Loop& loop,
                                                     sys::Reaper& reaper, report::Log& log,
                                                     sys::Scope scope, Mode mode);

}  // namespace ebbtide::databases
