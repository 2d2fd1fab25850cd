#pragma once

#include "ebbtide/base/report/frame.hpp"
#include "ebbtide/rehearse/advice.hpp"

namespace ebbtide::rehearse {

using Lines = std::vector<std::string>;

/// One row for each run on a common time axis, which shows when requests were served and when
/// they failed. The row of a run that has not ended is drawn up to `now`.
Lines render_timeline(std::span<const Run> runs, Duration now, const RehearsalOptions& options,
                      const report::Screen& screen);

/// For these two, all runs must have ended.
Lines render_result(std::span<const Run> runs, std::span<const report::Advice> advice,
                    const report::Screen& screen);
std::string render_json(std::span<const Run> runs, std::span<const report::Advice> advice,
                        const RehearsalOptions& options);

}  // namespace ebbtide::rehearse
