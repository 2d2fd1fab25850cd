#pragma once

#include <memory>

#include "ebbtide/base/http/client.hpp"
#include "ebbtide/base/sys/reaper.hpp"
#include "ebbtide/stop/plan/plan.hpp"
#include "ebbtide/stop/sources/source.hpp"

namespace ebbtide::sources {

/// The source for the plan's pages, programs and ports. `plan` must outlive it. `observer` is shown
/// the sockets of its polls.
std::unique_ptr<Source> make_source(const Plan& plan, sys::Loop& loop, sys::Reaper& reaper,
                                    const http::Client::SocketObserver& observer);

}  // namespace ebbtide::sources
