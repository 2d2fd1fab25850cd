#pragma once

#include <span>

namespace ebbtide::cli {

/// Runs the command that argv names, and returns the exit status.
int main(std::span<char*> arguments);

}  // namespace ebbtide::cli
