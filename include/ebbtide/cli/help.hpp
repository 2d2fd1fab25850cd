#pragma once

#include <string>

#include "ebbtide/cli/catalogue.hpp"

namespace ebbtide::cli {

/// The list of the commands whose names begin with `prefix`.
std::string overview(std::string_view prefix = "");
std::string help_for(const Command& command);
/// In roff.
std::string man_page();

}  // namespace ebbtide::cli
