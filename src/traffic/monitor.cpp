#include "ebbtide/traffic/monitor.hpp"

#include <utility>

namespace ebbtide::traffic {
namespace {

/// The first turn may do more, so that the backend's ports are known before the plan is logged.
constexpr int work_in_first_turn = 4 * work_per_turn;

/// A connection that ends this shortly before we hear of the backend's exit has ended with it.
constexpr Duration exit_notice = 250ms;
constexpr Duration longest_conclusion = 50ms;

Duration cpu_time() { return sys::read_clock(CLOCK_THREAD_CPUTIME_ID); }

}  // namespace

Monitor::Monitor(sys::Loop& loop, const Plan& plan, Scope scope, const OwnConnections& own,
                 Instant origin, sys::Loop::Callback on_report)
    : loop_(loop),
      origin_(origin),
      on_report_(std::move(on_report)),
      sampler_(plan, scope, own, origin, plan.timing.settle_adapts),
      tracker_({plan.wait_for, plan.kernel.ignore_idle, plan.timing.idle_from},
               plan.timing.settle_adapts) {
  list(sys::Budget{work_in_first_turn});
}

void Monitor::set_schedule(const Schedule& schedule) {
  schedule_ = schedule;
  plan_next_listing();
}

void Monitor::count_losses() {
  tracker_.take(sampler_.take_closes());
  tracker_.count_losses_from(elapsed());
}

void Monitor::conclude() {
  tracker_.count_losses_from(elapsed() - exit_notice);
  const auto limit = sys::now() + longest_conclusion;
  // A listing that is under way began while the backend was still there.
  for (int listings = sampler_.is_listing() ? 2 : 1; listings > 0 && sys::now() < limit;) {
    if (list(sys::Budget{work_per_turn})) --listings;
  }
  while (tracker_.expects_closes() && sys::now() < limit) {
    pollfd events{sampler_.close_events(), POLLIN, 0};
    ::poll(&events, 1, 5);
    tracker_.take(sampler_.take_closes());
  }
  schedule_.reset();
  lister_ = {};
  searcher_ = {};
  reader_ = {};
}

/// Does one slice of a listing, and returns whether that completed it.
bool Monitor::list(sys::Budget budget) {
  const auto cpu_before = cpu_time();
  const bool completed = tracker_.take(sampler_.list(budget)) && !sampler_.is_outdated();
  cost_so_far_ += cpu_time() - cpu_before;
  if (sampler_.discovery().is_searching()) search_on();
  if (sampler_.close_events() >= 0 && !std::exchange(listens_, true)) listen();
  if (!completed) {
    lister_ = loop_.after(0s, [this] { list_and_report(); });
    return false;
  }
  // The first listing also finds the ports, and says little about the cost of the next.
  cost_ = std::exchange(cost_so_far_, 0s) / (std::exchange(has_report_, true) ? 1 : 8);
  closes_at_report_ = tracker_.closes();
  closes_lost_ = false;
  return true;
}

void Monitor::list_and_report() {
  if (!list(sys::Budget{work_per_turn})) return;
  plan_next_listing();
  on_report_();
}

void Monitor::search_on() {
  searcher_ = loop_.after(1ms, [this] {
    sys::Budget budget{work_per_turn};
    if (sampler_.discovery().search(budget) == sys::Progress::more) search_on();
  });
}

void Monitor::plan_next_listing() {
  if (sampler_.is_listing() || sampler_.is_outdated() || !schedule_) return;
  const Count closes =
      closes_lost_ ? schedule_->after_closes : tracker_.closes() - closes_at_report_;
  const auto heard = sampler_.close_events() >= 0 ? std::optional{closes} : std::nullopt;
  const auto due = next_listing(*schedule_, tracker_.report(), cost_, heard);
  lister_ = loop_.at(origin_ + due, [this] { list_and_report(); });
}

void Monitor::listen() {
  reader_ = loop_.watch(sampler_.close_events(), POLLIN, [this](short) { on_closes(); });
}

void Monitor::on_closes() {
  const auto sample = sampler_.take_closes();
  tracker_.take(sample);
  closes_lost_ |= sample.closes_lost;
  // Waking for each close of a busy server is expensive, and of no use until the end is near.
  constexpr Count near_the_end = 16;
  const Count awaited = schedule_ ? schedule_->after_closes : 0;
  if (awaited == 0 || awaited > tracker_.closes() - closes_at_report_ + near_the_end) {
    reader_ = loop_.after(awaited > 0 ? 4ms : 10ms, [this] { listen(); });
  }
  if (awaited > 0) plan_next_listing();
}

}  // namespace ebbtide::traffic
