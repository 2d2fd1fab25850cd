#include "ebbtide/stop/databases/mysql_statements.hpp"

#include <algorithm>
#include <unordered_set>

#include <fmt/format.h>

#include "ebbtide/base/core/escape.hpp"
#include "ebbtide/base/core/text.hpp"

namespace ebbtide::databases {
namespace {

// Both lists answer `STATE;ROWS;IDS`. STATE is `ok`, `stale` or `off`. Each row is `ID BUSY
// PROGRESS IDLE_MILLISECONDS`, and IDS are further sessions that have a transaction open.

/// A session that holds a lock, as a backup does after FLUSH TABLES WITH READ LOCK, is busy too. A
/// lock from GET_LOCK is not counted, since a leader holds one for as long as it lives.
constexpr std::string_view mysql_list = R"(
SET @answer = CONCAT(
  IF((SELECT COUNT(*) FROM performance_schema.setup_consumers WHERE ENABLED = 'YES' AND NAME IN
        ('global_instrumentation', 'thread_instrumentation', 'events_statements_current',
         'events_transactions_current')) = 4
     AND EXISTS (SELECT 1 FROM performance_schema.setup_instruments
                 WHERE NAME = 'transaction' AND ENABLED = 'YES'), 'ok', 'off'), ';',
  IFNULL((SELECT GROUP_CONCAT(CONCAT_WS(' ',
      PROCESSLIST_ID,
      PROCESSLIST_COMMAND <> 'Sleep' OR INSTRUMENTED = 'NO'
        OR THREAD_ID IN (SELECT THREAD_ID FROM performance_schema.events_transactions_current
                         WHERE STATE = 'ACTIVE')
        OR THREAD_ID IN (SELECT OWNER_THREAD_ID FROM performance_schema.metadata_locks
                         WHERE OBJECT_TYPE NOT IN ('USER LEVEL LOCK', 'LOCKING SERVICE')),
      IFNULL(progress, 0), 0))
    FROM performance_schema.threads
    LEFT JOIN (SELECT THREAD_ID, MAX(EVENT_ID) AS progress
               FROM performance_schema.events_statements_current GROUP BY THREAD_ID) AS statements
      USING (THREAD_ID)
    WHERE PROCESSLIST_ID <> CONNECTION_ID() AND CONNECTION_TYPE IS NOT NULL
      AND PROCESSLIST_USER <> 'system user' AND PROCESSLIST_COMMAND NOT LIKE 'Binlog Dump%'), ''),
  ';'))";

/// MySQL has no IF statement outside a stored program, so the condition chooses what is prepared.
/// The progress is read last, since any command of the client's changes it.
constexpr std::string_view mysql_kill = R"(;
SET @action = IF(
  EXISTS (
    SELECT 1 FROM performance_schema.threads
    LEFT JOIN performance_schema.events_transactions_current AS last USING (THREAD_ID)
    WHERE PROCESSLIST_ID = {id} AND PROCESSLIST_COMMAND = 'Sleep' AND NOT last.STATE <=> 'ACTIVE')
  AND {progress} = (SELECT IFNULL(MAX(EVENT_ID), 0) FROM performance_schema.events_statements_current
                    WHERE THREAD_ID = PS_THREAD_ID({id})),
  'KILL {id}', 'DO 0');
PREPARE action FROM @action;
EXECUTE action;
SET @answer = CONCAT(@answer, IF(@action = 'DO 0', '', ' {id}')))";

/// The sessions are read before the transactions, so one whose QUERY_ID has not changed since then
/// cannot have begun a transaction that the list lacks. The list is new if it shows our own
/// transaction, running the very statement that reads it. A session that sleeps shows as `Killed`
/// after a KILL QUERY that came too late, and keeps its transaction.
constexpr std::string_view mariadb_list = R"(
SET @sessions = (
  SELECT GROUP_CONCAT(CONCAT_WS(' ', ID, COMMAND NOT IN ('Sleep', 'Killed'), QUERY_ID,
                                FLOOR(TIME_MS)))
  FROM information_schema.PROCESSLIST
  WHERE ID <> CONNECTION_ID() AND COMMAND NOT IN ('Binlog Dump', 'Connect', 'Daemon')
    AND USER NOT IN ('system user', 'event_scheduler', 'unauthenticated user'));
START TRANSACTION WITH CONSISTENT SNAPSHOT;
SELECT CONCAT_WS(';',
  IF(MAX(trx_query LIKE '%look {serial} %' AND trx_mysql_thread_id = CONNECTION_ID()), 'ok', 'stale'),
  IFNULL(@sessions, ''), IFNULL(GROUP_CONCAT(trx_mysql_thread_id SEPARATOR ' '), ''))
INTO @answer FROM information_schema.INNODB_TRX;
COMMIT)";

/// Error 1094 means that the session has just gone by itself.
constexpr std::string_view mariadb_kill = R"(;
BEGIN NOT ATOMIC
  DECLARE EXIT HANDLER FOR 1094 BEGIN END;
  IF EXISTS (SELECT 1 FROM information_schema.PROCESSLIST
             WHERE ID = {id} AND COMMAND IN ('Sleep', 'Killed') AND QUERY_ID = {progress}) THEN
    KILL {id};
    SET @answer = CONCAT(@answer, ' {id}');
  END IF;
END)";

Result<std::vector<std::uint64_t>> read_numbers(std::string_view text) {
  std::vector<std::uint64_t> numbers;
  for (const auto word : split(text, " ")) {
    const auto number = parse_integer<std::uint64_t>(word);
    if (!number) return Error{"the server answered " + excerpt(text) + ", and not with numbers"};
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace

Batch greeting() {
  // The server's defaults could cut a list short, leave a transaction open, or change the syntax.
  return "SET SESSION group_concat_max_len = 4194304, autocommit = 1, sql_mode = '', "
         "completion_type = 0, sql_big_selects = 1, "
         "@answer = CONCAT_WS(';', @@port, @@hostname, VERSION())";
}

Result<Greeting> read_greeting(std::string_view answer) {
  const auto [number, rest] = cut(answer, ';');
  const auto [host, version] = cut(rest, ';');
  const auto port = parse_integer<Port>(number);
  if (!port) return Error{"the server answered " + excerpt(answer) + ", and not with its port"};
  return Greeting{contains(version, "MariaDB") ? Dialect::mariadb : Dialect::mysql,
                  std::string{host}, *port};
}

Batch list_sessions(Dialect dialect, std::uint64_t serial) {
  return dialect == Dialect::mysql ? Batch{mysql_list}
                                   : fmt::format(mariadb_list, fmt::arg("serial", serial));
}

Result<SessionList> read_session_list(std::string_view answer) {
  const auto [state, rest] = cut(answer, ';');
  if (state == "off") {
    return Error{
        "the performance schema does not record transactions; turn it on, with the instrument "
        "`transaction` and the consumer `events_transactions_current`"};
  }
  const Error malformed{"the server answered " + excerpt(answer) + ", and not with its sessions"};
  if ((state != "ok" && state != "stale") || !contains(rest, ";")) return malformed;
  const auto [rows, ids] = cut(rest, ';');
  const auto further = read_numbers(ids);
  if (!further) return malformed;
  const std::unordered_set<SessionId> open{further->begin(), further->end()};

  SessionList list{.is_stale = state == "stale"};
  for (const auto row : split(rows, ",")) {
    const auto numbers = read_numbers(row);
    if (!numbers || numbers->size() != 4) return malformed;
    const auto id = numbers->at(0);
    constexpr std::uint64_t longest_idle = 3'600'000;  // Any more could overflow.
    list.sessions.push_back(
        {.id = id,
         .in_transaction = list.is_stale || numbers->at(1) != 0 || open.contains(id),
         .progress = numbers->at(2),
         .idle_for = std::chrono::milliseconds{std::min(numbers->at(3), longest_idle)}});
  }
  return list;
}

Batch kill_sessions(Dialect dialect, const ClientSessions& idle) {
  Batch batch = "SET @answer = ''";
  for (const auto& session : idle) {
    batch += fmt::format(fmt::runtime(dialect == Dialect::mysql ? mysql_kill : mariadb_kill),
                         fmt::arg("id", session.id), fmt::arg("progress", session.progress));
  }
  return batch;
}

Result<std::vector<SessionId>> read_killed(std::string_view answer) { return read_numbers(answer); }

}  // namespace ebbtide::databases
