#pragma once

#include "ebbtide/cli/command.hpp"

namespace ebbtide::cli {

/// Records the EBBTIDE_ variables among the `NAME=value` entries of `environment` with the options
/// of `call`. Returns a warning for each variable that no command knows.
///
/// CLI11's own `envname` is not used, because it silently drops a value that fails its check.
Words read_variables(Invocation& call, const char* const* environment);

/// Whether this process runs in a Kubernetes pod.
bool in_kubernetes();

}  // namespace ebbtide::cli
