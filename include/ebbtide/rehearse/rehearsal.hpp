#pragma once

#include "ebbtide/base/report/log.hpp"
#include "ebbtide/rehearse/run.hpp"

namespace ebbtide::rehearse {

/// Plays the kubelet and the balancer: for each method it starts the server, loads it, and stops
/// it. Throws Fatal if the server does not come up, or if a signal interrupts the rehearsal. Either
/// way it leaves no process and no mark file.
std::vector<Run> perform(const RehearsalOptions& options, report::Log& log);

}  // namespace ebbtide::rehearse
