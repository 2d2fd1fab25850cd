#pragma once

#include <optional>
#include <vector>

#include "ebbtide/base/core/address.hpp"
#include "ebbtide/base/sys/socket_walk.hpp"

namespace ebbtide::sys {

/// The TCP ports on which the processes of `scope` listen, or nothing if the kernel does not tell.
/// The scope `visible` has all the ports of our network namespace, since a hook may be in another
/// container of the server's pod. It does all its work at once, so ask seldom.
std::optional<std::vector<Port>> listening_ports(Scope scope);

}  // namespace ebbtide::sys
