// Reading what databases say about their sessions.

#include "catch.hpp"
#include "ebbtide/stop/databases/client_protocol.hpp"
#include "ebbtide/stop/databases/postgres_title.hpp"
#include "results.hpp"

using namespace ebbtide;
using namespace ebbtide::databases;

namespace {

void check_titles(PostgresActivity expected, std::initializer_list<std::string_view> titles) {
  for (const auto title : titles) {
    INFO(title);
    CHECK(read_postgres_title(title) == expected);
  }
}

}  // namespace

TEST_CASE("a PostgreSQL session is idle only if its title ends in an address and `idle`") {
  check_titles(PostgresActivity::idle, {"postgres: alice shop 10.0.0.7(51234) idle",
                                        "postgres: 15/main: alice shop [local] idle",
                                        "postgres: alice my shop fe80::1%eth0(5) idle     ",
                                        "postgres: alice shop app.example(51234) idle"});
  check_titles(PostgresActivity::in_transaction,
               {"postgres: alice shop 10.0.0.7(51234) idle in transaction",
                "postgres: alice shop 10.0.0.7(51234) idle in transaction (aborted)",
                "postgres: alice shop [local] UPDATE waiting",
                "postgres: alice shop [local] COMMIT waiting for 0/3000060",
                "postgres: alice shop 10.0.0.7(51234) authentication",
                "postgres: alice [local] idle 10.0.0.7(51234) SELECT",
                "postgres: idle idle 10.0.0.7(51234) BIND"});
  check_titles(PostgresActivity::unstated,
               {"postgres: alice idle 10.0.0.7(51234) ", "postgres: alice shop [local]"});
}

TEST_CASE("replicas and PostgreSQL's own workers are no sessions") {
  check_titles(PostgresActivity::background,
               {"postgres: walsender replicator 10.0.0.8(40000) streaming 0/3000060",
                "postgres: 16/main: walsender replicator shop 10.0.0.8(40000) idle",
                "postgres: wal sender process replicator 10.0.0.8(40000) idle",
                "postgres: autovacuum worker idle", "postgres: startup recovering 00000001",
                "postgres: parallel worker for PID 77", "postgres: checkpointer "});
  check_titles(PostgresActivity::base_backup,
               {"postgres: walsender backup [local] sending backup \"pg_basebackup base backup\""});
  check_titles(PostgresActivity::none,
               {"/usr/lib/postgresql/15/bin/postgres", "postgres", "vim 10.0.0.7(1) idle", ""});
}

TEST_CASE("a MySQL session is in a transaction if its row or InnoDB's list says so") {
  const auto list = value_of(read_session_list("ok;4 0 17 250,5 1 18 0,6 0 19 9000;6 99"));
  CHECK(list.sessions == ClientSessions{{4, false, 17, 250ms}, {5, true, 18}, {6, true, 19, 9s}});
  CHECK(value_of(read_session_list("ok;;")).sessions.empty());
}

TEST_CASE("a greeting names the server") {
  const auto server = value_of(read_greeting("3306;db-0;10.11.6-MariaDB-0+deb12u1"));
  CHECK((server.dialect == Dialect::mariadb && server.host == "db-0" && server.port == 3306));
  CHECK(value_of(read_greeting("0;MariaDB;9.6.0")).dialect == Dialect::mysql);
  CHECK(fails_with(read_greeting("9.6.0"), "not with its port"));
}

TEST_CASE("an old list of transactions clears no session") {
  const auto list = value_of(read_session_list("stale;4 0 17 250;"));
  CHECK(list.is_stale);
  CHECK(list.sessions.at(0).in_transaction);
}

TEST_CASE("a list that cannot be trusted is not an empty server") {
  CHECK(fails_with(read_session_list("off;;"), "performance schema"));
  for (const auto* const answer :
       {"", "ok", "ok;4 0 17 250", "ok;4 0 17;", "ok;4 0 x 1;", "ok;;x"}) {
    CHECK(fails_with(read_session_list(answer), "not with its sessions"));
  }
}

TEST_CASE("the client's answer is found in any format, once it is complete") {
  CHECK(value_of(read_client_output("answer\nebbtide[ok;;]   ").value()) == "ok;;");
  CHECK(value_of(read_client_output("   |\n+--+\n| ebbtide[ 4 5]  ").value()) == " 4 5");
  CHECK_FALSE(read_client_output("mysql: [Warning] Using a password\nebbtide[ok;4 0"));
  CHECK_FALSE(read_client_output(client_input(greeting())));
}

TEST_CASE("of all that a client prints, only the server's error is quoted") {
  const auto refused = read_client_output("mysql: -psecret\nERROR 1045 (28000): Access denied\n");
  CHECK(refused.value().error() == "ERROR 1045 (28000): Access denied");
  CHECK_FALSE(read_client_output("ERROR 10"));
  CHECK_FALSE(read_client_output("mysql: [ERROR] unknown variable 'pasword=secret'.\n"));
}
