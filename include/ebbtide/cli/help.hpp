#pragma once

#include <string>

#include "ebbtide/cli/command.hpp"

namespace ebbtide::cli {

/// The list of the commands whose names begin with `prefix`.
std::string overview(std::string_view prefix = "");
/// What --help prints, or with `everything`, --help-all.
std::string help_for(const CommandInfo& command, bool everything);
/// The man page, in roff.
std::string man_page();

}  // namespace ebbtide::cli
