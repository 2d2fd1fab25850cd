#pragma once

#include <memory>
#include <optional>

#include "ebbtide/stop/databases/roster.hpp"
#include "ebbtide/stop/databases/sessions.hpp"

namespace ebbtide::databases {

/// After a failure, the database is left alone for this long. Failed logins can lock an account.
inline constexpr Duration pause_after_failure = 1s;

/// Counts a database's sessions, and ends the idle ones. Each round is a look, and then the ending.
///
/// A busy session is idle only for moments, so rounds go on between asks, as often as is cheap.
class SessionSource final : public sources::Source {
 public:
  /// `interval` is the time between asks. The rounds stop soon after the last one. `last_call` is
  /// the Roster's.
  SessionSource(std::unique_ptr<Database> database, Mode mode, Duration interval, Instant last_call,
                sys::Loop& loop, report::Log& log);

  void ask(Callback done) override;
  void cancel() override;
  void stay_disconnected() override { cancel(); }
  std::optional<SessionTotals> sessions() const override;

 private:
  void begin_round();
  void on_look(const Result<ClientSessions>& sessions);
  void on_ended(const Result<std::vector<SessionId>>& ids);
  void finish_round(Duration pause);
  Duration usual_pause() const;
  void answer();

  std::unique_ptr<Database> database_;
  Mode mode_;
  Duration interval_;
  sys::Loop& loop_;
  report::Log& log_;

  Roster roster_;
  std::optional<Error> failure_;  ///< Why the last look failed.
  bool has_looked_ = false;
  bool has_warned_ = false;
  bool has_backup_ = false;
  bool is_in_round_ = false;
  Instant round_began_;
  Instant next_round_;
  Instant last_ask_;
  Callback asker_;
  sys::Ticket timer_;
};

}  // namespace ebbtide::databases
