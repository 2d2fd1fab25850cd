#pragma once

#include <string>

#include "ebbtide/cli/command.hpp"

namespace ebbtide::cli {

/// The list of the commands whose names begin with `prefix`.
std::string overview(std::string_view prefix = "");
/// What --help prints, or with `everything`, --help-all.
std::string help_for(const CommandInfo& command, bool everything);
/// The completion script for bash, zsh or fish. Throws a usage error for any other shell.
std::string completion_script(std::string_view shell);

}  // namespace ebbtide::cli
