#pragma once

#include "ebbtide/sys/files.hpp"

namespace ebbtide::sys {

/// `ebbtide rehearse` sets this variable for the `ebbtide run` that it starts. That then takes a
/// pod's defaults, but leaves the termination log of a real pod alone.
inline constexpr const char* rehearsal_variable = "IN_EBBTIDE_REHEARSAL";

inline bool is_rehearsal() { return !variable(rehearsal_variable).empty(); }

}  // namespace ebbtide::sys
