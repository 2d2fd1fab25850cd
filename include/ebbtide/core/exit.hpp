#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "ebbtide/core/result.hpp"

namespace ebbtide {

/// The exit codes that are ebbtide's own. `run` otherwise returns its child's.
enum class ExitCode {
  ok = 0,
  failed = 1,
  usage = 2,
  deadline = 3,
  unknown = 4,
  cannot_execute = 126,
  not_found = 127,
};

/// The exit status that shells report for a process which `signal` ended.
constexpr int status_for_signal(int signal) { return 128 + signal; }

/// Ends a command with one line that names the cause and the remedy. `run` throws it only before
/// its child has started.
class Fatal : public std::runtime_error {
 public:
  Fatal(ExitCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ExitCode code() const { return code_; }

 private:
  ExitCode code_;
};

/// Unwraps `result`, or throws Fatal with `context` before its error.
template <typename T>
T or_fatal(Result<T> result, ExitCode code, const std::string& context = {}) {
  if (!result)
    throw Fatal(code, context.empty() ? result.error() : context + ": " + result.error());
  return std::move(*result);
}

}  // namespace ebbtide
