#pragma once

#include <string>

#include "ebbtide/machine/machine.hpp"

/// The patches that change a Machine's holds.
namespace ebbtide::machine {

/// A merge patch that adds `hold`. It fails if the Machine has changed since it was read.
std::string hold_patch(const Machine& machine, const Hold& hold);

/// A JSON patch that removes `hold`. It fails if the hold has another owner by now, or if a new
/// Machine has taken the name.
std::string release_patch(const Machine& machine, const Hold& hold);

}  // namespace ebbtide::machine
