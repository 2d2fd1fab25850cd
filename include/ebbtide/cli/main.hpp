#pragma once

#include <span>

namespace ebbtide::cli {

/// The whole program, from argv to the exit status.
int main(std::span<char*> arguments);

}  // namespace ebbtide::cli
