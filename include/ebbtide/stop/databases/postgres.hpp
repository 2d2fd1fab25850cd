#pragma once

#include <set>
#include <utility>

#include "ebbtide/base/sys/socket_walk.hpp"
#include "ebbtide/stop/databases/database.hpp"

namespace ebbtide::databases {

/// PostgreSQL, with no login. Each session is a process, whose title says what it is doing and
/// which ends on TERM, as it does for `pg_terminate_backend`. A session's id is its PID.
class Postgres final : public Database {
 public:
  explicit Postgres(sys::Scope scope) : scope_(scope) {}

  void look(Callback<ClientSessions> done) override;
  void look_again(Callback<ClientSessions> done) override {
    done(read_sessions(std::exchange(session_processes_, {})));
  }
  void end(const ClientSessions& idle, Callback<std::vector<SessionId>> done) override {
    done(terminate(idle));
  }
  /// A saturated pool leaves a session idle for well under a millisecond.
  Duration shortest_pause() const override { return 200us; }

 private:
  Result<ClientSessions> read_sessions(const sys::ProcessTable& processes);
  Result<std::vector<SessionId>> terminate(const ClientSessions& idle) const;
  void list_processes();
  sys::ProcessTable server_processes() const;

  sys::Scope scope_;
  sys::ProcessTable processes_;  ///< All that /proc showed at the last look, by PID.
  sys::ProcessTable session_processes_;
  std::set<std::pair<pid_t, std::uint64_t>> backups_;  ///< By PID and start time.
  /// The length at which the server cuts its titles off. It is 0 until the server has been seen.
  std::size_t title_limit_ = 0;
};

}  // namespace ebbtide::databases
