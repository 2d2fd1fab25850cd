#pragma once

#include "ebbtide/base/sys/socket_walk.hpp"
#include "ebbtide/stop/databases/mysql_statements.hpp"

namespace ebbtide::databases {

/// Fails if `server` is not the backend in `scope`. A client that is set up for a Service's name or
/// a default socket may reach another server, whose sessions must be neither counted nor ended.
Status check_is_backend(const Greeting& server, sys::Scope scope);

}  // namespace ebbtide::databases
