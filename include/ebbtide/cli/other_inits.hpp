#pragma once

#include <optional>
#include <span>

#include "ebbtide/base/report/log.hpp"
#include "ebbtide/stop/init/options.hpp"

/// tini's and dumb-init's command lines, translated into options for ebbtide's supervisor.
namespace ebbtide::cli {

/// Each returns nothing if it has only printed help or a version, and throws Fatal as the
/// original would exit. `arguments` is argv, and `log` must outlive the result.
std::optional<init::InitOptions> translate_tini(std::span<char*> arguments, bool drains,
                                                report::Log& log);
std::optional<init::InitOptions> translate_dumb_init(std::span<char*> arguments, report::Log& log);

}  // namespace ebbtide::cli
