#include "ebbtide/stop/databases/mysql.hpp"

#include <utility>

#include "ebbtide/stop/databases/identity.hpp"

namespace ebbtide::databases {

void Mysql::look(Callback<ClientSessions> done) {
  if (client_.is_open()) return list(std::move(done));
  client_.run(greeting(), [this, done](const Result<std::string>& answer) {
    const auto server = answer ? read_greeting(*answer) : answer.failure();
    const auto is_backend = server ? check_is_backend(*server, scope_) : server.failure();
    if (!is_backend) {
      client_.close();
      return done(is_backend.failure());
    }
    dialect_ = server->dialect;
    list(done);
  });
}

void Mysql::list(Callback<ClientSessions> done) {
  client_.run(list_sessions(dialect_, ++looks_), [this, done](const Result<std::string>& answer) {
    auto sessions = answer ? read_list(*answer) : answer.failure();
    // While the count is unknown the kernel's stands in, and would include our own connection.
    if (!sessions) client_.close();
    done(std::move(sessions));
  });
}

Result<ClientSessions> Mysql::read_list(std::string_view answer) {
  constexpr int most_stale_lists = 20;
  auto list = read_session_list(answer);
  if (!list) return list.failure();
  stale_in_a_row_ = list->is_stale ? stale_in_a_row_ + 1 : 0;
  if (stale_in_a_row_ <= most_stale_lists) return std::move(list->sessions);
  return Error{
      "another client reads INNODB_TRX so often that the server never brings it up to date"};
}

void Mysql::end(const ClientSessions& idle, Callback<std::vector<SessionId>> done) {
  client_.run(kill_sessions(dialect_, idle), [done](const Result<std::string>& answer) {
    done(answer ? read_killed(*answer) : answer.failure());
  });
}

}  // namespace ebbtide::databases
