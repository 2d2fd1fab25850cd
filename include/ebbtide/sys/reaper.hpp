#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "ebbtide/sys/loop.hpp"

namespace ebbtide::sys {

/// What became of a child, as wait(2) reports it.
class WaitStatus {
 public:
  explicit WaitStatus(int raw) : raw_(raw) {}

  /// The signal that suspended it, or no_signal if it has ended.
  Signal stopped_by() const;
  /// The signal that killed it, or no_signal.
  Signal killed_by() const;
  /// Its exit code, or 128 plus the signal that killed it.
  int exit_status() const;
  /// `exited with status 3` or `was killed by KILL`.
  std::string describe() const;

 private:
  int raw_;
};

/// The only caller of wait(2) while the loop runs. It reaps every child, orphans included.
class Reaper {
 public:
  using Callback = std::function<void(pid_t, WaitStatus)>;

  explicit Reaper(Loop& loop);
  Reaper(const Reaper&) = delete;
  Reaper& operator=(const Reaper&) = delete;

  /// Calls back once when `pid` ends. Until then its number cannot be recycled.
  void expect(pid_t pid, Callback callback);
  /// Keeps `pid` expected, but tells no one of its end.
  void abandon(pid_t pid);
  bool expects(pid_t pid) const;

  /// Hears of every child that is not expected, also when one is suspended.
  Callback on_other;
  /// Called after each round of reaping, with whether any child is left.
  std::function<void(bool children_left)> on_round;

 private:
  struct Expected {
    pid_t pid;
    Callback callback;
  };
  void reap();

  std::vector<Expected> expected_;
  Ticket handler_;
};

}  // namespace ebbtide::sys
