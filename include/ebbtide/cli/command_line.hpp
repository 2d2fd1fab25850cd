#pragma once

#include <memory>

#include "ebbtide/cli/command.hpp"

namespace ebbtide::cli {

/// Parses the words after `ebbtide`, and records each flag's value with its option. Returns null
/// for a request such as `machine --help`, which names only a family of commands. Throws a usage
/// error if the words name no command; any later error is left in Invocation::parsed.
std::unique_ptr<Invocation> parse_command_line(Words words);

/// Records the EBBTIDE_ variables among the `NAME=value` entries of `environment` with the options
/// of `call`, and returns a warning for each that no command knows. CLI11's `envname` would not do,
/// because it silently drops a value that fails its check.
Words read_variables(Invocation& call, const char* const* environment);

}  // namespace ebbtide::cli
