#pragma once

#include <span>

#include "ebbtide/base/report/advice.hpp"
#include "ebbtide/rehearse/run.hpp"

namespace ebbtide::rehearse {

/// `runs` have ended. The advice is about the last of them, which is the `ebbtide` run. There is
/// always a first piece, which is the main one. A finding that `stops report` has too has its name.
std::vector<report::Advice> advise(std::span<const Run> runs, const RehearsalOptions& options);

}  // namespace ebbtide::rehearse
