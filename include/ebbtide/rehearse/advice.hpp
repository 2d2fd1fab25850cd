#pragma once

#include <span>
#include <string>
#include <vector>

#include "ebbtide/rehearse/run.hpp"

namespace ebbtide::rehearse {

struct Finding {
  std::string_view name;  ///< Short and stable, for scripts: `no_handler`.
  std::string text;       ///< What was seen and what to do about it, in whole sentences.
};

/// Returns one or two findings. The first says what went wrong in the `ebbtide` run, or that
/// nothing did. `runs` have ended, and the last of them is the `ebbtide` run.
std::vector<Finding> advise(std::span<const Run> runs, const Options& options);

}  // namespace ebbtide::rehearse
