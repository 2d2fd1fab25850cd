#pragma once

#include <span>

#include "ebbtide/rehearse/run.hpp"
#include "ebbtide/report/advice.hpp"

namespace ebbtide::rehearse {

/// Says what went wrong in the `ebbtide` run and what to do about it, or that nothing did. `runs`
/// have ended, and the last of them is the `ebbtide` run.
report::Advice advise(std::span<const Run> runs, const Options& options);

}  // namespace ebbtide::rehearse
