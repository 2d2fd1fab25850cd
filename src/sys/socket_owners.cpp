#include "ebbtide/sys/socket_owners.hpp"

#include <algorithm>
#include <array>

#include "ebbtide/core/text.hpp"
#include "ebbtide/sys/files.hpp"

namespace ebbtide::sys {
namespace {

constexpr int cost_of_process = 25;
constexpr int cost_of_descriptor = 6;

/// A thread of the process that still runs; 0 if there is none. When the main thread has exited,
/// the descriptors are shown only under the others.
pid_t live_thread(pid_t pid) {
  pid_t found = 0;
  (void)for_each_name(proc_path(pid, "task"), [&](std::string_view name) {
    const auto thread = parse_stat(read_proc(pid, "task/" + std::string{name} + "/stat"));
    if (thread && thread->state != 'Z' && thread->state != 'X') found = thread->pid;
    return found == 0;
  });
  return found;
}

}  // namespace

OwnerSearch::OwnerSearch(Scope scope, Inodes inodes) : scope_(scope), sought_(std::move(inodes)) {
  if (!proc_is_usable()) return;
  (void)for_each_name("/proc", [&](std::string_view name) {
    if (const auto pid = parse_integer<pid_t>(name)) unread_pids_.push_back(*pid);
    return true;
  });
  std::ranges::reverse(unread_pids_);
}

Progress OwnerSearch::resume(Budget& budget) {
  while (!sought_.empty() && !denied_) {
    if (budget.is_spent()) return Progress::more;
    budget.spend(descriptors_ ? cost_of_descriptor : cost_of_process);
    if (descriptors_) {
      read_next_descriptor();
    } else if (!unread_pids_.empty()) {
      read_next_process();
    } else if (!chosen_) {
      choose_processes();
    } else if (next_process_ < processes_.size()) {
      open_next_process();
    } else {
      break;
    }
  }
  return Progress::done;
}

void OwnerSearch::read_next_process() {
  if (auto process = parse_stat(read_proc(unread_pids_.back(), "stat"))) {
    processes_.push_back(std::move(*process));
  }
  unread_pids_.pop_back();
}

void OwnerSearch::choose_processes() {
  chosen_ = true;
  const pid_t first = scope_.kind == Scope::Kind::visible ? 1 : scope_.root;
  const auto root = std::ranges::find(processes_, first, &ProcessInfo::pid);
  const bool is_hidden = root == processes_.end() && (::kill(first, 0) == 0 || errno != ESRCH);
  denied_ = processes_.empty() || is_hidden;
  if (scope_.kind == Scope::Kind::visible) return;
  const bool is_tree = scope_.kind == Scope::Kind::tree;
  auto family = descendants_of(processes_, is_tree ? scope_.root : ::getpid());
  if (is_tree && root != processes_.end()) family.insert(family.begin(), *root);
  processes_ = std::move(family);
}

void OwnerSearch::open_next_process() {
  const pid_t pid = processes_[next_process_++].pid;
  const pid_t thread = live_thread(pid);
  if (thread == 0) return;
  descriptors_.reset(::opendir(proc_path(pid, "task/" + std::to_string(thread) + "/fd").c_str()));
  if (!descriptors_) note_failure();
}

void OwnerSearch::read_next_descriptor() {
  const dirent* const entry = ::readdir(descriptors_.get());
  const int folder = ::dirfd(descriptors_.get());
  if (entry == nullptr || folder < 0) return descriptors_.reset();
  if (entry->d_name[0] == '.') return;
  std::array<char, 32> buffer;
  const auto size = ::readlinkat(folder, entry->d_name, buffer.data(), buffer.size());
  if (size < 0) return note_failure();
  const auto [kind, rest] = cut({buffer.data(), static_cast<std::size_t>(size)}, '[');
  const auto inode = parse_integer<std::uint64_t>(cut(rest, ']').first);
  if (kind == "socket:" && inode && sought_.erase(*inode) > 0) held_.push_back(*inode);
}

void OwnerSearch::note_failure() {
  if (errno == ENOENT || errno == ESRCH) return;
  // The descriptors of a process that has just exited are denied too, but it has none.
  denied_ = live_thread(processes_[next_process_ - 1].pid) != 0;
  descriptors_.reset();
}

}  // namespace ebbtide::sys
