#pragma once

#include "ebbtide/rehearse/advice.hpp"
#include "ebbtide/report/frame.hpp"

namespace ebbtide::rehearse {

using Lines = std::vector<std::string>;

/// One row for each run on a common time axis, which shows when requests were served and when
/// they failed. The row of a run that has not ended is drawn up to `now`.
Lines render_timeline(std::span<const Run> runs, Duration now, const Options& options,
                      const report::Screen& screen);

/// The table of totals, the failures by client and cause, the summary of the drain, and the advice.
/// All runs have ended.
Lines render_result(std::span<const Run> runs, const report::Advice& advice,
                    const report::Screen& screen);

/// The same as one line of JSON.
std::string render_json(std::span<const Run> runs, const report::Advice& advice,
                        const Options& options);

}  // namespace ebbtide::rehearse
