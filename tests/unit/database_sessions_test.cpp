// Which of a database's sessions are ended, and when.

#include <algorithm>
#include <map>

#include "catch.hpp"
#include "ebbtide/stop/databases/session_source.hpp"
#include "results.hpp"
#include "test_loop.hpp"

using namespace ebbtide;
using namespace ebbtide::databases;

namespace {

/// What a test's server holds, and what has been done to it.
struct Server {
  std::map<SessionId, ClientSession> sessions;
  std::map<SessionId, Duration> ended_at;
  std::optional<Error> look_fails;
  std::optional<Error> end_fails;
  bool keeps_ended_sessions = false;
  int looks = 0;
  int disconnects = 0;

  void connect(SessionId id) { sessions[id] = {.id = id}; }
  void send(SessionId id, bool leaves_transaction_open) {
    auto& session = sessions.at(id);
    ++session.progress;
    session.in_transaction = leaves_transaction_open;
  }
  void begin(SessionId id) { send(id, true); }
  void commit(SessionId id) { send(id, false); }
  void ping(SessionId id) { send(id, false); }
};

class FakeDatabase final : public Database {
 public:
  FakeDatabase(Server& server, TestLoop& loop) : server_(server), loop_(loop) {}

  void look(Callback<ClientSessions> done) override {
    ++server_.looks;
    if (server_.look_fails) return done(*server_.look_fails);
    ClientSessions sessions;
    for (const auto& [id, session] : server_.sessions) sessions.push_back(session);
    done(sessions);
  }

  void end(const ClientSessions& idle, Callback<std::vector<SessionId>> done) override {
    if (server_.end_fails) return done(*server_.end_fails);
    std::vector<SessionId> ids;
    for (const auto& session : idle) {
      CHECK_FALSE(server_.sessions.at(session.id).in_transaction);
      CHECK(server_.ended_at.emplace(session.id, loop_.elapsed()).second);
      if (!server_.keeps_ended_sessions) server_.sessions.erase(session.id);
      ids.push_back(session.id);
    }
    done(ids);
  }

  Duration shortest_pause() const override { return 2ms; }
  void disconnect() override { ++server_.disconnects; }

 private:
  Server& server_;
  TestLoop& loop_;
};

constexpr Duration last_call = 6s;

/// Asks every 100 ms, as a drain does.
struct Drain {
  explicit Drain(Mode mode = Mode::end_idle)
      : source(std::make_unique<FakeDatabase>(server, loop), mode, 100ms, loop.now() + last_call,
               loop, log) {
    log.configure({.level = LogLevel::error});
  }

  void poll() {
    source.ask([this, asked = loop.now()](const Reading& answer) {
      reading = answer;
      next_poll = loop.at(asked + 100ms, [this] { poll(); });
    });
  }

  TestLoop loop;
  report::Log log;
  Server server;
  SessionSource source;
  Reading reading = Error{"not asked yet"};
  sys::Ticket next_poll;
};

}  // namespace

TEST_CASE_METHOD(Drain, "no session is looked at or ended before the first ask") {
  server.connect(1);
  loop.run_to(10s);
  CHECK(server.looks == 0);
  CHECK_FALSE(source.sessions());
}

TEST_CASE_METHOD(Drain, "an idle session is ended at once, and a busy one after its commit") {
  server.connect(1);
  server.connect(2);
  server.begin(2);
  poll();
  loop.run_to(5s);
  CHECK(server.ended_at == std::map<SessionId, Duration>{{1, needed_rest}});
  CHECK(value_of(reading) == 1);
  CHECK(source.sessions().value().in_transaction == 1);

  server.commit(2);
  loop.run_to(5200ms);
  CHECK(server.ended_at.at(2) < 5s + 2 * needed_rest);
  CHECK(value_of(reading) == 0);
  CHECK(source.sessions().value().ended == 2);
  CHECK(source.sessions().value().in_transaction == 0);
  CHECK_FALSE(source.sessions().value().may_lose_work);
}

TEST_CASE_METHOD(Drain, "a session is not ended between its pool's check and its first statement") {
  server.connect(1);
  loop.schedule(needed_rest - 3ms, [&] { server.ping(1); });
  loop.schedule(needed_rest + 5ms, [&] { server.begin(1); });
  poll();
  loop.run_to(1s);
  CHECK(server.ended_at.empty());
}

TEST_CASE_METHOD(Drain, "where the server says how long a session has rested, one look is enough") {
  server.sessions[1] = {.id = 1, .idle_for = 1s};
  poll();
  loop.run_to(1ms);
  CHECK(value_of(reading) == 0);
}

TEST_CASE_METHOD(Drain, "a session that never rests may finish, and is ended late and in doubt") {
  server.connect(1);
  for (auto time = 0ms; time < 8s; time += 50ms) {
    for (const bool begins : {false, true}) {
      loop.schedule(time + (begins ? 5ms : 0ms), [&, begins] {
        if (server.sessions.contains(1)) server.send(1, begins);
      });
    }
  }
  poll();
  loop.run_to(8s);
  CHECK(server.ended_at.at(1) >= last_call);
  CHECK(server.ended_at.at(1) <= last_call + 60ms);
  CHECK(source.sessions().value().may_lose_work);
}

TEST_CASE_METHOD(Drain, "a session that goes away in a transaction may have been aborted") {
  const bool in_transaction = GENERATE(false, true);
  server.connect(1);
  server.send(1, in_transaction);
  loop.schedule(needed_rest / 2, [&] { server.sessions.clear(); });
  poll();
  loop.run_to(1s);
  CHECK(source.sessions().value().may_lose_work == in_transaction);
}

TEST_CASE_METHOD(Drain, "an idle newcomer is a doubt until it has been ended") {
  loop.schedule(50ms, [&] { server.connect(1); });
  poll();
  loop.run_to(1s);
  CHECK(source.sessions().value().may_lose_work);
  loop.run_to(3s);
  CHECK_FALSE(source.sessions().value().may_lose_work);
}

TEST_CASE_METHOD(Drain, "a pool that comes back holds the stop only with its transactions") {
  server.connect(1);
  poll();
  loop.run_to(50ms);
  server.connect(2);
  server.connect(3);
  server.begin(3);
  loop.run_to(1s);
  CHECK(value_of(reading) == 1);

  server.commit(3);
  loop.run_to(1200ms);
  CHECK(value_of(reading) == 0);
  CHECK(server.sessions.size() == 2);

  // The route may have moved since then.
  loop.run_to(newcomer_grace + 100ms);
  CHECK(server.sessions.empty());
}

TEST_CASE_METHOD(Drain, "a session that is slow to go is ended and counted once") {
  server.keeps_ended_sessions = true;
  server.connect(1);
  poll();
  loop.run_to(1s);
  CHECK(source.sessions().value().ended == 1);
  CHECK(value_of(reading) == 0);
}

TEST_CASE_METHOD(Drain, "a failed look is unknown, and is repeated only once a second") {
  server.connect(1);
  server.look_fails = Error{"access denied"};
  poll();
  loop.run_to(2500ms);
  CHECK(fails_with(reading, "access denied"));
  CHECK_FALSE(source.sessions());
  CHECK(server.looks == 3);

  server.look_fails.reset();
  loop.run_to(3200ms);
  CHECK(value_of(reading) == 0);
  CHECK(source.sessions().value().ended == 1);
}

TEST_CASE_METHOD(Drain, "a session that cannot be ended is still counted") {
  server.connect(1);
  server.end_fails = Error{"not its owner"};
  poll();
  loop.run_to(3s);
  CHECK(value_of(reading) == 1);
  CHECK(source.sessions().value().ended == 0);
}

TEST_CASE_METHOD(Drain, "nothing is ended once the drain no longer asks") {
  server.connect(1);
  server.begin(1);
  poll();
  loop.run_to(1s);
  next_poll = {};
  SECTION("at once, if it cancels") {
    source.cancel();
    CHECK(server.disconnects == 1);
  }
  SECTION("soon, in any case") { loop.run_to(1300ms); }
  server.commit(1);
  loop.run_to(10s);
  CHECK(server.ended_at.empty());
}

TEST_CASE("counting ends no session") {
  Drain count{Mode::look};
  count.server.sessions[1] = {.id = 1, .idle_for = 1h};
  count.poll();
  count.loop.run_to(1s);
  CHECK(value_of(count.reading) == 1);
  CHECK(count.server.ended_at.empty());
}
