#include "ebbtide/init/descendants.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include <fmt/format.h>

#include "ebbtide/init/delivery.hpp"
#include "ebbtide/recognition/choice.hpp"

namespace ebbtide::init {

Descendants::Descendants(sys::Loop& loop, const sys::Reaper& reaper, const ProcessReader& processes,
                         const Options& options, std::function<void()> proxies_exited)
    : loop_(loop),
      reaper_(reaper),
      processes_(processes),
      options_(options),
      proxies_exited_(std::move(proxies_exited)) {}

std::vector<recognition::Program> Descendants::snapshot() const {
  const auto table = processes_.list();
  return recognition::take_snapshot(table, children_in(table));
}

Descendants::Sent Descendants::stop_child(pid_t child, const StopMethod& method, Attempt attempt) {
  // Look before signalling, because a shell that dies no longer shows what it was running.
  const auto table = processes_.list();
  const auto roots = recognition::take_snapshot(table, children_in(table));
  if (!std::exchange(began_, true) && !options_.group) {
    auto sent = stop_proxies(find_leading_proxies(roots, method), child);
    if (awaits_proxies()) return sent;
  }
  const auto root =
      std::ranges::find(roots, child, [](const auto& program) { return program.process.pid; });
  if (root == roots.end() && child_signalled_) return {};
  // Without /proc, the child's PID is all that we know.
  const auto recipients = root != roots.end()
                              ? find_recipients(*root, method, attempt)
                              : Recipients{.now = {{{.pid = child}, method.signal}}};
  uncertain_ = recipients.uncertain;
  Sent sent;
  if (options_.group && !std::exchange(group_signalled_, true)) {
    const Signal signal = root != roots.end() ? method.signal_for(*root) : method.signal;
    stop_group(table, recipients, child, signal, sent);
  }
  stop_each(recipients, child, sent);
  child_signalled_ = true;
  return sent;
}

Descendants::Sent Descendants::stop_leftovers(pid_t child_group, const StopMethod& method) {
  Sent sent;
  if (method.signal == no_signal || awaits_proxies()) return sent;
  const auto table = processes_.list();
  if (table.empty() && !std::exchange(group_signalled_, true) &&
      ::kill(-child_group, method.signal) == 0) {
    sent.push_back({{.pid = -child_group}, method.signal});
  }
  auto due = children_in(table);
  std::erase_if(due, [&](const auto& child) { return is_signalled(child) || is_deferred(child); });
  for (const auto& root : recognition::take_snapshot(table, due)) {
    stop_each(find_recipients(root, method, Attempt::first), -1, sent);
  }
  return sent;
}

Descendants::Sent Descendants::notify(pid_t child, Signal signal) const {
  const auto roots = snapshot();
  auto backends = recognition::find_backends(roots, signal);
  const auto is_server = [](const auto& backend) {
    return backend.program->known->preset != nullptr;
  };
  if (std::ranges::any_of(backends, is_server)) std::erase_if(backends, std::not_fn(is_server));
  Sent sent;
  if (backends.empty()) send({{.pid = child}, signal}, true, false, sent);
  for (const auto& backend : backends) {
    send({backend.program->process, signal}, backend.program->process.pid == child, false, sent);
  }
  return sent;
}

Descendants::Sent Descendants::signal_again(pid_t child, Signal signal) {
  const auto family = sys::descendants_of(processes_.list(), ::getpid());
  Sent sent;
  if (child > 0) send({{.pid = child}, signal}, true, options_.group, sent);
  for (const auto& process : family) {
    const bool has_it = process.pid == child || (options_.group && process.group == child);
    const bool is_leftover = process.parent == ::getpid() && !reaper_.expects(process.pid);
    if (!has_it && (is_signalled(process) || (child < 0 && is_leftover))) {
      send({process, signal}, false, false, sent);
    }
  }
  return sent;
}

void Descendants::note_killed(pid_t pid) {
  std::erase_if(deferred_, [&](const Deferred& entry) { return entry.unless_killed == pid; });
}

void Descendants::end_deferral() {
  deferred_.clear();
  proxies_.clear();
}

sys::ProcessTable Descendants::deferred_leftovers() const {
  auto children = children_in(processes_.list());
  std::erase_if(children, [&](const auto& child) {
    return is_signalled(child) || std::ranges::none_of(deferred_, [&](const Deferred& entry) {
             return entry.process.is(child) && !entry.reads_pipeline;
           });
  });
  return children;
}

bool Descendants::any_left() const {
  const auto table = processes_.list();
  // A zombie counts: it is about to be reaped, and its own children are then examined.
  return table.empty() || std::ranges::any_of(table, [&](const auto& process) {
           return process.parent == ::getpid() && !reaper_.expects(process.pid);
         });
}

sys::ProcessTable Descendants::children_in(const sys::ProcessTable& table) const {
  auto children = sys::children_of(table, ::getpid());
  std::erase_if(children, [&](const auto& child) {
    return child.has_exited() || reaper_.expects(child.pid);
  });
  return children;
}

Descendants::Sent Descendants::stop_proxies(const std::vector<Recipient>& proxies, pid_t child) {
  Sent sent;
  for (const auto& proxy : proxies) {
    auto process = sys::Process::open(proxy.process);
    if (!process || send_once(proxy, child, sent) != 0) continue;
    uncertain_ = true;
    proxies_.emplace_back(loop_, std::move(*process), [this] {
      if (!awaits_proxies()) proxies_exited_();
    });
  }
  return sent;
}

bool Descendants::awaits_proxies() const {
  return std::ranges::any_of(proxies_,
                             [](const Proxy& proxy) { return !proxy.process.has_exited(); });
}

void Descendants::stop_group(const sys::ProcessTable& table, const Recipients& recipients,
                             pid_t child, Signal signal, Sent& sent) {
  auto members = sys::descendants_of(table, ::getpid());
  std::erase_if(members, [&](const auto& process) { return process.group != child; });
  if (!recipients.bypassed.empty()) {
    // A signal to the whole group would reach the launcher too.
    for (const auto& member : members) {
      const auto is_member = [&](const Recipient& other) { return other.process.is(member); };
      if (std::ranges::none_of(recipients.bypassed, is_member))
        send_once({member, signal}, child, sent);
    }
    return;
  }
  const auto& leader = recipients.now.front().process;
  signalled_.push_back(leader);
  if (send({leader, signal}, true, true, sent) != 0) return;
  signalled_.insert(signalled_.end(), members.begin(), members.end());
}

void Descendants::stop_each(const Recipients& recipients, pid_t child, Sent& sent) {
  deferred_.insert(deferred_.end(), recipients.deferred.begin(), recipients.deferred.end());
  bool denied = false;
  for (const auto& recipient : recipients.now) denied |= send_once(recipient, child, sent) == EPERM;
  if (!denied) return;
  // sudo can pass a signal to a command that runs as a user whom we may not signal.
  for (const auto& launcher : recipients.bypassed) send_once(launcher, child, sent);
}

int Descendants::send_once(const Recipient& recipient, pid_t child, Sent& sent) {
  if (is_signalled(recipient.process)) return 0;
  signalled_.push_back(recipient.process);
  child_signalled_ |= recipient.process.pid == child;
  return send(recipient, recipient.process.pid == child, false, sent);
}

int Descendants::send(const Recipient& recipient, bool is_child, bool group, Sent& sent) const {
  const auto& process = recipient.process;
  const auto deliver = [&](Signal signal, bool to_group) {
    const int error =
        is_child ? signal_child(process.pid, signal, to_group) : signal_descendant(process, signal);
    if (error == 0) sent.push_back({process, signal});
    return error;
  };
  const int error = deliver(recipient.signal, group);
  // A suspended process cannot act on its signal. Ctrl-Z suspends the child's whole group.
  if (error == 0 && process.state == 'T') deliver(SIGCONT, true);
  if (error != 0 && error != ESRCH) {
    options_.log.error(fmt::format("cannot send {} to process {}: {}; give ebbtide CAP_KILL",
                                   signal_name(recipient.signal), process.pid,
                                   std::strerror(error)));
  }
  return error;
}

bool Descendants::is_signalled(const sys::ProcessInfo& process) const {
  return std::ranges::any_of(signalled_, [&](const auto& other) { return other.is(process); });
}

bool Descendants::is_deferred(const sys::ProcessInfo& process) const {
  return std::ranges::any_of(deferred_,
                             [&](const auto& other) { return other.process.is(process); });
}

}  // namespace ebbtide::init
