#pragma once

#include <string>
#include <string_view>

namespace ebbtide::cli {

/// The completion script for bash, zsh or fish. Throws a usage error for any other shell.
std::string completion_script(std::string_view shell);

}  // namespace ebbtide::cli
