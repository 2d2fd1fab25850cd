#include "ebbtide/stop/databases/session_source.hpp"

#include <algorithm>
#include <utility>

namespace ebbtide::databases {

SessionSource::SessionSource(std::unique_ptr<Database> database, Mode mode, Duration interval,
                             Instant last_call, sys::Loop& loop, report::Log& log)
    : database_(std::move(database)),
      mode_(mode),
      interval_(interval),
      loop_(loop),
      log_(log),
      roster_(last_call) {}

void SessionSource::ask(Callback done) {
  asker_ = std::move(done);
  last_ask_ = loop_.now();
  if (is_in_round_) return;
  // While a failure stands there is no need to wait for the next round.
  timer_ = failure_ && last_ask_ < next_round_ ? loop_.after(
                                                     0s, [this] { answer(); })
                                               : loop_.at(next_round_, [this] { begin_round(); });
}

void SessionSource::cancel() {
  asker_ = nullptr;
  timer_ = {};
  is_in_round_ = false;
  database_->disconnect();
}

std::optional<SessionTotals> SessionSource::sessions() const {
  if (!has_looked_ || failure_) return std::nullopt;
  return SessionTotals{.ended = roster_.ended(),
                       .in_transaction = roster_.in_transaction(),
                       .has_backup = has_backup_,
                       .may_lose_work = roster_.may_lose_work()};
}

void SessionSource::begin_round() {
  is_in_round_ = true;
  round_began_ = loop_.now();
  const auto done = [this](const auto& sessions) { on_look(sessions); };
  asker_ || failure_ ? database_->look(done) : database_->look_again(done);
}

void SessionSource::on_look(const Result<ClientSessions>& sessions) {
  has_looked_ = true;
  failure_ = sessions ? std::nullopt : std::optional{sessions.failure()};
  if (!sessions) return finish_round(pause_after_failure);
  const bool had_backup =
      std::exchange(has_backup_, std::ranges::any_of(*sessions, &ClientSession::is_backup));
  if (mode_ == Mode::end_idle && has_backup_ && !had_backup) {
    log_.info("backup", "a base backup is running; waiting for it, as a stop would cancel it");
  }
  auto due = roster_.take(loop_.now(), *sessions);
  if (mode_ == Mode::look || due.empty()) return finish_round(usual_pause());
  // A round must be short, so that it neither holds up the loop nor runs into --probe-timeout.
  constexpr std::size_t most_per_round = 100;
  due.resize(std::min(due.size(), most_per_round));
  database_->end(due, [this](const auto& ids) { on_ended(ids); });
}

void SessionSource::on_ended(const Result<std::vector<SessionId>>& ids) {
  if (ids) {
    roster_.note_ended(*ids);
    return finish_round(database_->shortest_pause());
  }
  if (!std::exchange(has_warned_, true)) {
    log_.warn("sessions", "cannot end an idle session, so it is waited for: " + ids.error());
  }
  finish_round(pause_after_failure);
}

/// Looking takes a twentieth of the time, however many sessions there are, or else comes ten times
/// a second. To catch a session that never rests, it takes a quarter.
Duration SessionSource::usual_pause() const {
  const Duration round = loop_.now() - round_began_;
  const auto pause = roster_.ends_restless(loop_.now())
                         ? 3 * round
                         : std::clamp<Duration>(20 * round, needed_rest / 4, 100ms);
  return std::max(pause, database_->shortest_pause());
}

void SessionSource::finish_round(Duration pause) {
  is_in_round_ = false;
  next_round_ = loop_.now() + pause;
  const bool goes_on = mode_ == Mode::end_idle && next_round_ < last_ask_ + 2 * interval_;
  timer_ = goes_on ? loop_.at(next_round_, [this] { begin_round(); }) : sys::Ticket{};
  answer();
}

/// The asker may ask again, or cancel, before this returns.
void SessionSource::answer() {
  if (const auto asker = std::exchange(asker_, nullptr)) {
    asker(failure_ ? Reading{*failure_} : Reading{roster_.awaited()});
  }
}

}  // namespace ebbtide::databases
