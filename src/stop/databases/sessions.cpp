#include "ebbtide/stop/databases/sessions.hpp"

#include "ebbtide/stop/databases/mysql.hpp"
#include "ebbtide/stop/databases/postgres.hpp"
#include "ebbtide/stop/databases/session_source.hpp"

namespace ebbtide::databases {

std::unique_ptr<sources::Source> make_session_source(const Plan& plan, sys::Loop& loop,
                                                     sys::Reaper& reaper, report::Log& log,
                                                     sys::Scope scope, Mode mode) {
  std::unique_ptr<Database> database;
  if (plan.source == SourceKind::postgres) {
    database = std::make_unique<Postgres>(scope);
  } else {
    database = std::make_unique<Mysql>(plan.sql_client, plan.probe_timeout, scope, loop, reaper);
  }
  const auto last_call = loop.now() + (plan.timing.sleep + plan.timing.deadline) / 2;
  return std::make_unique<SessionSource>(std::move(database), mode, plan.interval, last_call, loop,
                                         log);
}

}  // namespace ebbtide::databases
