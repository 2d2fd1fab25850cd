#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ebbtide/base/core/address.hpp"
#include "ebbtide/stop/databases/database.hpp"

/// The SQL for MySQL and MariaDB, and the parsers of its answers. Only numbers from the server are
/// ever put into a statement.
namespace ebbtide::databases {

/// MySQL shows every open transaction in its performance schema. MariaDB has that turned off by
/// default, so it is asked for InnoDB's transactions.
enum class Dialect { mysql, mariadb };

/// Statements that are sent in one piece, and that leave their answer in the variable `@answer`.
using Batch = std::string;

/// What a server says of itself.
struct Greeting {
  Dialect dialect = Dialect::mysql;
  std::string host;
  Port port = 0;  ///< 0 if it takes no TCP connections.
};

/// Prepares the connection, and asks which server it has reached.
Batch greeting();
Result<Greeting> read_greeting(std::string_view answer);

struct SessionList {
  ClientSessions sessions;
  /// InnoDB keeps its list of transactions until no one has read it for 100 ms. If this is set, the
  /// list was old, and every session is taken to be in a transaction.
  bool is_stale = false;
};

/// `serial` must differ from one look to the next.
Batch list_sessions(Dialect dialect, std::uint64_t serial);
Result<SessionList> read_session_list(std::string_view answer);

/// The server itself checks that each has done nothing since the look, just before it kills it.
Batch kill_sessions(Dialect dialect, const ClientSessions& idle);
Result<std::vector<SessionId>> read_killed(std::string_view answer);

}  // namespace ebbtide::databases
