#pragma once

#include "ebbtide/cli/settings.hpp"
#include "ebbtide/core/words.hpp"

namespace ebbtide::cli {

struct Operands {
  std::vector<std::string> words;
  CommandLine command;  ///< For `run` and `machine hook`.
};

/// Puts the flags among `arguments` into `settings`, and returns the rest. Throws a usage error.
Operands parse_arguments(const Command& command, std::vector<std::string> arguments,
                         Settings& settings);

}  // namespace ebbtide::cli
