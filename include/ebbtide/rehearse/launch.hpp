#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "ebbtide/core/result.hpp"
#include "ebbtide/core/words.hpp"

/// Starting processes in PID and mount namespaces of their own. Root makes those directly, and
/// anyone else through a user namespace in which they keep their own user ID.
namespace ebbtide::rehearse {

/// Tries it out. The error says what the kernel refused.
Status can_make_pid_1();

struct Launch {
  CommandLine command;
  std::string variable;  ///< `NAME=value` to add to our environment, or empty.
  int output = -1;       ///< Becomes standard output and standard error.
  bool as_pid_1 = false;
  pid_t beside = 0;  ///< If not 0, a PID 1 whose namespaces the command joins.
};

/// Returns the ID of a child in a new session, which dies with us. If the command cannot be run,
/// the child says why on its output, and exits.
pid_t launch(Launch what);

}  // namespace ebbtide::rehearse
