#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ebbtide/base/core/result.hpp"

namespace ebbtide {

using CommandLine = std::vector<std::string>;

/// Splits at blanks, honouring a shell's quotes and backslashes. Nothing is expanded, so `$` and
/// `*` are ordinary characters. An unquoted pipe, redirection or second command is refused. The
/// result has at least a program.
Result<CommandLine> split_words(std::string_view text);

}  // namespace ebbtide
