#pragma once

#include "ebbtide/base/sys/socket_walk.hpp"
#include "ebbtide/stop/databases/sql_client.hpp"

namespace ebbtide::databases {

/// MySQL or MariaDB, through its own client. A session's id is its connection's.
class Mysql final : public Database {
 public:
  Mysql(CommandLine client, Duration timeout, sys::Scope scope, sys::Loop& loop,
        sys::Reaper& reaper)
      : client_(std::move(client), timeout, loop, reaper), scope_(scope) {}

  void look(Callback<ClientSessions> done) override;
  void end(const ClientSessions& idle, Callback<std::vector<SessionId>> done) override;
  /// A look any sooner would get InnoDB's old list of transactions again.
  Duration shortest_pause() const override { return dialect_ == Dialect::mariadb ? 105ms : 10ms; }
  void disconnect() override { client_.close(); }

 private:
  void list(Callback<ClientSessions> done);
  Result<ClientSessions> read_list(std::string_view answer);

  SqlClient client_;
  sys::Scope scope_;
  Dialect dialect_ = Dialect::mysql;
  std::uint64_t looks_ = 0;
  int stale_in_a_row_ = 0;
};

}  // namespace ebbtide::databases
