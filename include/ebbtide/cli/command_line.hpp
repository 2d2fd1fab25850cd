#pragma once

#include <memory>

#include "ebbtide/cli/command.hpp"

namespace ebbtide::cli {

/// Parses the words after `ebbtide`, and records each flag's value with its option. Returns null
/// for a request such as `machine --help`, which names only a family of commands. Throws a usage
/// error if the words name no command; any later error is left in Invocation::parsed.
std::unique_ptr<Invocation> parse_command_line(Words words);

}  // namespace ebbtide::cli
