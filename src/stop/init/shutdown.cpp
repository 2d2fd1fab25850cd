#include "ebbtide/stop/init/shutdown.hpp"

#include <algorithm>
#include <utility>

#include "ebbtide/stop/engine/engine.hpp"
#include "ebbtide/stop/recognition/choice.hpp"

namespace ebbtide::init {
namespace {

constexpr Instant never = Instant::max();
/// How often to look whether the proxies have exited. They need not be our own children.
constexpr Duration proxy_period = 50ms;

constexpr std::string_view leftovers_warning =
    "{0} has exited and left processes running, which are stopped now; if it is a server that "
    "moves to the background, make it stay in the foreground";
constexpr std::string_view deferral_warning =
    "process {1} ({2}) has outlived a parent that may have passed the signal on, so it is "
    "signalled only if it still runs at the deadline; start it with exec";

auto identity(const sys::ProcessInfo& process) { return std::pair{process.pid, process.start}; }

}  // namespace

Shutdown::Shutdown(const InitOptions& options, const Timing& timing)
    : options_(options), timing_(timing) {
  actions_.reserve(4);  // There are no more without a Family.
}

void Shutdown::failed_to_start(int status) {
  status_ = status;
  finished_ = true;
}

int Shutdown::exit_status() const {
  const int status = status_.value_or(static_cast<int>(ExitCode::failed));
  return std::ranges::count(options_.success_exits, status) > 0 ? 0 : status;
}

bool Shutdown::is_stop_request(Signal signal) const {
  return options_.signals.requests_stop(signal) || added_requests_.has(signal);
}

bool Shutdown::receive(Instant now, const sys::Delivery& delivery) {
  const Signal signal = delivery.signal;
  const auto& rules = options_.signals;
  if (signal == SIGCHLD || delivery.self_inflicted) return false;
  if (!is_stop_request(signal)) {
    // Forwarding the stop signal during a drain would stop the server early, or a second time.
    return !requested_at_ || rules.rewritten(signal) != method_.signal;
  }
  // Resizing a window is not a stop request, and forwarding it would stop the server.
  if (signal == SIGWINCH && delivery.from_terminal) return false;
  // There is nothing to drain: the leftovers have had their signal, and their time is running.
  if (status_ && !requested_at_) return false;

  if (signal == SIGINT) ++interrupts_;
  if (requested_at_) return false;
  requested_at_ = now;
  request_ = signal;
  method_ = StopMethod::for_request(rules, signal);
  return false;
}

bool Shutdown::take_hurry() {
  if (interrupts_ < 2) return false;
  --interrupts_;
  return true;
}

void Shutdown::ended(pid_t pid, sys::WaitStatus status) {
  if (pid == child_ && !status_) status_ = status.exit_status();
  // A launcher reports that a signal has killed its command by exiting with 128 plus its number.
  std::erase_if(deferred_, [&](const auto& entry) {
    const Deferred& deferred = entry.second;
    return deferred.unless_killed == pid &&
           (deferred.is_relayed ? status.exit_status() > status_for_signal(0)
                                : status.killed_by() != no_signal);
  });
}

void Shutdown::reaped(bool children_left) {
  children_left_ = children_left;
  has_news_ |= status_.has_value();
}

void Shutdown::denied() { has_news_ = was_denied_ = true; }

void Shutdown::lose_drain() {
  lost_drain_ = true;
  has_news_ |= status_.has_value();
  was_denied_ = false;
  proxies_.clear();
  signalled_.clear();  // Memory may have run out before these signals were sent.
}

Instant Shutdown::next_wake() const {
  if (finished_) return never;
  if (has_news_) return now_;
  return std::min({deferral_end_, leftovers_end_, fallback_time(),
                   proxies_.empty() ? never : now_ + proxy_period});
}

Instant Shutdown::fallback_time() const {
  if (!lost_drain_ || !requested_at_ || status_ || final_signal_sent_) return never;
  return *requested_at_ + (child_signalled_ ? timing_.end() : timing_.safe_sleep);
}

bool Shutdown::needs_family() const {
  return !lost_drain_ &&
         (!status_ || (children_left_ && options_.leftovers == LeftoverPolicy::stop));
}

bool Shutdown::needs_tree(const sys::ProcessInfo& child) const {
  return !status_ || !signalled_.contains(identity(child));
}

Shutdown::Instructions Shutdown::take_step(Instant now, SignalStep step, Signal signal,
                                           const Family& family) {
  now_ = now;
  actions_.clear();
  if (step == SignalStep::notify && !status_) notify(family, signal);
  // A stop that begins at the deadline asks for the deadline's signal in place of its own.
  const bool is_swapped = step == SignalStep::stop && signal != method_.signal;
  if (is_swapped || step == SignalStep::deadline) {
    is_past_deadline_ = true;
    if (!method_.per_server) method_.signal = signal;
  }
  if (step == SignalStep::stop && !status_) begin_stop(family);
  if (step == SignalStep::final) send_final_signal(family);
  if (step == SignalStep::deadline) {
    for (const auto& process : family.descendants) {
      const auto entry = signalled_.find(identity(process));
      if (entry != signalled_.end()) send(process, method_.per_server ? entry->second : signal);
    }
  }
  group_reached_ |= !signalled_.empty();
  return actions_;
}

Shutdown::Instructions Shutdown::advance(Instant now, const Family& family) {
  now_ = now;
  actions_.clear();
  has_news_ = false;
  if (std::exchange(was_denied_, false)) {
    // sudo can pass a signal to a command that runs as a user whom we may not signal.
    for (const auto& launcher : std::exchange(bypassed_, {})) stop_once(launcher);
  }
  const auto has_exited = [&](const Recipient& proxy) {
    return std::ranges::none_of(family.descendants, [&](const auto& process) {
      return process.is(proxy.process) && !process.has_exited();
    });
  };
  const bool proxies_exited = std::erase_if(proxies_, has_exited) > 0 && proxies_.empty();
  const bool is_late = now >= deferral_end_;
  if (is_late) {
    deferral_end_ = never;
    deferred_.clear();
    proxies_.clear();
  }

  if (status_) {
    handle_leftovers(family);
  } else if (now >= fallback_time()) {
    child_signalled_ ? send_final_signal(family) : stop_child(family, Attempt::last);
  } else if (is_late || proxies_exited) {
    stop_child(family, is_late ? Attempt::last : Attempt::first);
  }
  group_reached_ |= !signalled_.empty();
  return actions_;
}

void Shutdown::defer_until_late() {
  // The signal is late because it may be a second one, but leaves time because it may be the first.
  deferral_end_ = std::max(now_ + timing_.exit_timeout / 2,
                           requested_at_ ? *requested_at_ + timing_.deadline : now_);
}

/// Wrappers are left out, because a signal such as TSTP or USR1 would suspend or kill them.
void Shutdown::notify(const Family& family, Signal signal) {
  auto backends = recognition::find_backends(family.programs, signal);
  const auto is_server = [](const auto& backend) {
    return backend.program->role() == recognition::Role::server;
  };
  if (std::ranges::any_of(backends, is_server)) std::erase_if(backends, std::not_fn(is_server));
  if (backends.empty()) send({.pid = child_}, signal);
  for (const auto& backend : backends) send(backend.program->process, signal);
}

void Shutdown::begin_stop(const Family& family) {
  if (!options_.group) proxies_ = find_leading_proxies(family.programs, method_);
  if (proxies_.empty()) return stop_child(family, Attempt::first);
  for (const auto& proxy : proxies_) stop_once(proxy);
  for (const auto& proxy : proxies_) child_signalled_ |= proxy.process.pid == child_;
  defer_until_late();
}

void Shutdown::stop_child(const Family& family, Attempt attempt) {
  const auto root = std::ranges::find(family.programs, child_,
                                      [](const auto& program) { return program.process.pid; });
  if (root == family.programs.end()) {
    if (std::exchange(child_signalled_, true)) return;
    group_reached_ |= options_.group;
    return send({.pid = child_}, method_.shell_signal(), options_.group);
  }
  auto recipients = find_recipients(*root, method_, attempt);
  if (recipients.uncertain && attempt == Attempt::first && deferral_end_ == never) {
    defer_until_late();
  }
  if (options_.group && !group_reached_) stop_group(family, recipients, method_.signals_for(*root));
  stop_each(std::move(recipients));
  child_signalled_ = true;
}

void Shutdown::stop_group(const Family& family, const Recipients& recipients, StopSignals signals) {
  // A signal to the whole group would reach a launcher too, so then each member gets its own.
  const bool as_one = recipients.bypassed.empty();
  if (as_one) stop_once(recipients.now.front(), true);
  for (const auto& member : family.descendants) {
    const auto is_member = [&](const Recipient& other) { return other.process.is(member); };
    if (member.group != child_ || std::ranges::any_of(recipients.bypassed, is_member)) continue;
    stop_once({member, as_one ? StopSignals{} : signals});  // An empty one is only recorded.
  }
}

void Shutdown::stop_each(Recipients recipients) {
  for (const auto& deferred : recipients.deferred) deferred_[identity(deferred.process)] = deferred;
  for (const auto& recipient : recipients.now) stop_once(recipient);
  if (!recipients.bypassed.empty()) bypassed_ = std::move(recipients.bypassed);
}

void Shutdown::stop_once(const Recipient& recipient, bool group) {
  if (signalled_.contains(identity(recipient.process))) return;
  auto [signal, at_deadline] = recipient.signals;
  if (is_past_deadline_ && at_deadline != no_signal) signal = std::exchange(at_deadline, no_signal);
  signalled_[identity(recipient.process)] = at_deadline;
  send(recipient.process, signal, group);
}

/// It goes to the child, or else to its leftovers, and to all that have had the stop signal.
void Shutdown::send_final_signal(const Family& family) {
  if (final_signal_sent_) return;
  const Signal signal = options_.final_signal;
  if (!status_) send({.pid = child_}, signal, options_.group);
  for (const auto& process : family.descendants) {
    const bool has_it =
        !status_ && (process.pid == child_ || (options_.group && process.group == child_));
    // A script's trap was trusted to pass the stop signal on, but no script passes KILL on.
    const auto deferred = deferred_.find(identity(process));
    const bool is_behind_trap = deferred != deferred_.end() && !deferred->second.reads_pipeline;
    if (has_it || !(is_behind_trap || signalled_.contains(identity(process)))) continue;
    send(process, signal);
    signalled_.try_emplace(identity(process), no_signal);
  }
  for (const auto& leftover : family.programs) {
    if (status_ && needs_tree(leftover.process)) send(leftover.process, signal);
  }
  final_signal_sent_ = true;
}

void Shutdown::send(const sys::ProcessInfo& process, Signal signal, bool group) {
  if (signal == no_signal) return;
  actions_.push_back({process, signal, group});
  // A suspended process cannot act on its signal. Ctrl-Z suspends the child's whole group.
  if (process.state == 'T') actions_.push_back({process, SIGCONT, true});
}

void Shutdown::warn(std::string_view warning, const sys::ProcessInfo& process) {
  actions_.push_back({.process = process, .warning = warning});
}

void Shutdown::handle_leftovers(const Family& family) {
  if (options_.leftovers == LeftoverPolicy::signal_group) {
    send({.pid = -child_}, options_.signals.rewritten(SIGTERM));
  }
  finished_ = options_.leftovers != LeftoverPolicy::stop || !children_left_ ||
              (family.is_visible && !family.has_children);
  if (finished_) return;
  if (leftovers_end_ == never) {
    if (follow_daemon(family)) return;
    leftovers_end_ = requested_at_ ? *requested_at_ + timing_.end() : now_ + timing_.exit_timeout;
    defer_until_late();
    if (status_ == 0 && !requested_at_) warn(leftovers_warning);
    for (const auto& leftover : family.programs) {
      const auto entry = deferred_.find(identity(leftover.process));
      if (entry != deferred_.end() && !entry->second.reads_pipeline) {
        warn(deferral_warning, leftover.process);
      }
    }
  }

  // Without a Family: a server behind a shell is most likely in that shell's process group.
  if (!family.is_visible && !std::exchange(group_reached_, true)) {
    send({.pid = -child_}, method_.shell_signal());
  }
  for (const auto& leftover : family.programs) {
    if (proxies_.empty() && !deferred_.contains(identity(leftover.process))) {
      stop_each(find_recipients(leftover, method_, Attempt::first));
    }
  }

  if (now_ >= leftovers_end_ && !std::exchange(overdue_, true)) {
    warn("processes that the child left behind are out of time; see --exit-timeout");
    send_final_signal(family);
    if (options_.final_signal != no_signal) leftovers_end_ = now_ + final_signal_grace;
  }
  finished_ = now_ >= leftovers_end_;
}

bool Shutdown::follow_daemon(const Family& family) {
  // A job may leave a server running too, as `redis-server --daemonize yes; pytest` does, and
  // must still end. So the command has to be that server itself.
  if (status_ != 0 || requested_at_ || family.programs.empty()) return false;
  const auto* const preset = recognition::identify(options_.command).preset;
  const auto daemon =
      std::ranges::find(family.programs, preset, &recognition::Program::preset_by_name);
  if (preset == nullptr || daemon == family.programs.end()) return false;
  child_ = daemon->process.pid;
  status_.reset();
  warn("{2} has moved to the background; supervising it as process {1}", daemon->process);
  return true;
}

}  // namespace ebbtide::init
