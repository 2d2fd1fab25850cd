#include "ebbtide/init/descendants.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "ebbtide/init/delivery.hpp"
#include "ebbtide/init/shells.hpp"

namespace ebbtide::init {
namespace {

bool has(const sys::ProcessTable& table, const sys::ProcessInfo& process) {
  return std::any_of(table.begin(), table.end(), [&](const auto& row) { return row.is(process); });
}

void append(sys::ProcessTable& table, const sys::ProcessTable& more) {
  table.insert(table.end(), more.begin(), more.end());
}

}  // namespace

std::vector<pid_t> Descendants::stop_child(pid_t child, Signal signal) {
  // Look before signalling: a shell that dies takes with it the sign of what it was running.
  const auto self = sys::read_process(child);
  sys::ProcessTable family;
  if (self && (options_.group || is_shell(*self))) {
    family = sys::descendants_of(sys::list_processes(), ::getpid());
  }
  const auto recipients = self ? find_recipients(family, *self, signal) : Recipients{};
  append(spared_, recipients.spared);

  std::vector<pid_t> reached;
  const int error = signal_child(child, signal, options_.group);
  child_told_ = true;
  group_told_ = options_.group && error == 0;
  if (report(error, child, signal)) reached.push_back(child);
  if (self && self->state == 'T') signal_child(child, SIGCONT, true);
  for (const auto& process : family) {
    if (group_told_ && process.group == child) told_.push_back(process);
  }
  for (const auto& process : recipients.now) {
    if (process.pid != child) tell(process, signal, reached);
  }
  return reached;
}

bool Descendants::stop_leftovers(pid_t child_group, Signal signal) {
  const auto table = sys::list_processes();
  if (table.empty()) {
    if (signal != no_signal && !std::exchange(group_told_, true)) ::kill(-child_group, signal);
    return true;
  }
  bool any = false;
  std::vector<pid_t> reached;
  for (const auto& process : table) {
    if (!is_topmost(process)) continue;
    any = true;
    if (signal == no_signal || has(told_, process) || has(spared_, process)) continue;
    const auto recipients = find_recipients(table, process, signal);
    append(spared_, recipients.spared);
    for (const auto& recipient : recipients.now) tell(recipient, signal, reached);
  }
  return any;
}

std::vector<pid_t> Descendants::signal_again(pid_t child, Signal signal) {
  const auto family = sys::descendants_of(sys::list_processes(), ::getpid());
  std::vector<pid_t> reached;
  if (child > 0 && report(signal_child(child, signal, options_.group), child, signal)) {
    reached.push_back(child);
  }
  for (const auto& process : family) {
    const bool has_it = process.pid == child || (options_.group && process.group == child);
    const bool due = has(told_, process) || (child < 0 && is_topmost(process));
    if (due && !has_it && report(signal_descendant(process, signal), process.pid, signal)) {
      reached.push_back(process.pid);
    }
  }
  return reached;
}

bool Descendants::report(int error, pid_t pid, Signal signal) const {
  if (error != 0 && error != ESRCH) {
    options_.log.error(fmt::format("cannot send {} to process {}: {}; give ebbtide CAP_KILL",
                                   signal_name(signal), pid, std::strerror(error)));
  }
  return error == 0;
}

void Descendants::tell(const sys::ProcessInfo& process, Signal signal,
                       std::vector<pid_t>& reached) {
  if (has(told_, process)) return;
  told_.push_back(process);
  if (!report(signal_descendant(process, signal), process.pid, signal)) return;
  reached.push_back(process.pid);
  if (!options_.log.trace) return;
  options_.log.trace(
      fmt::format("sent {} to {} ({})", signal_name(signal), process.pid, process.name));
}

bool Descendants::is_topmost(const sys::ProcessInfo& process) const {
  return process.parent == ::getpid() && !reaper_.expects(process.pid);
}

}  // namespace ebbtide::init
