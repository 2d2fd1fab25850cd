#pragma once

#include <vector>

#include "ebbtide/init/options.hpp"
#include "ebbtide/sys/proc.hpp"
#include "ebbtide/sys/reaper.hpp"

namespace ebbtide::init {

/// Sees to it that each of our descendants gets a stop signal at most once.
class Descendants {
 public:
  Descendants(const Options& options, const sys::Reaper& reaper)
      : options_(options), reaper_(reaper) {}

  /// Signals the child, which must not be reaped yet, and any server that it hides as a shell.
  /// Returns who got the signal.
  std::vector<pid_t> stop_child(pid_t child, Signal signal);
  bool child_is_told() const { return child_told_; }

  /// After the child's exit: signals the topmost processes that have not been told. Returns
  /// whether any process is left, which without /proc it cannot know and assumes.
  bool stop_leftovers(pid_t child_group, Signal signal);

  /// Leftovers that were presumed to have been told are now signalled like the others.
  void spare_no_longer() { spared_.clear(); }

  /// For the final signal: to all that are topmost, or have had the stop signal.
  std::vector<pid_t> signal_again(pid_t child, Signal signal);

 private:
  bool report(int error, pid_t pid, Signal signal) const;
  void tell(const sys::ProcessInfo& process, Signal signal, std::vector<pid_t>& reached);
  bool is_topmost(const sys::ProcessInfo& process) const;

  const Options& options_;
  const sys::Reaper& reaper_;
  sys::ProcessTable told_;
  sys::ProcessTable spared_;
  bool child_told_ = false;
  bool group_told_ = false;
};

}  // namespace ebbtide::init
