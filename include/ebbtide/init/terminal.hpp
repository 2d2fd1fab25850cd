#pragma once

#include "ebbtide/init/options.hpp"

namespace ebbtide::init {

/// The controlling terminal, between us and the child. Nothing here allocates.
class Terminal {
 public:
  explicit Terminal(TerminalPolicy policy) : policy_(policy) {}
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  /// Takes back what was lent, or whoever started us could no longer read.
  ~Terminal() { take_back(); }

  /// Call it before the child starts. Returns the descriptor that the child is to take, or -1.
  int prepare();
  void started(pid_t child) { child_ = child; }

  /// Whether `signal` is only the kernel's answer to our giving up the terminal.
  bool swallows(Signal signal);

  /// Does what a shell with job control expects of a job, when `signal` has suspended the child.
  void child_suspended(Signal signal);

 private:
  void take_back();

  TerminalPolicy policy_;
  pid_t child_ = -1;
  bool lent_ = false;
  bool expects_hangup_ = false;
  bool expects_continue_ = false;
};

}  // namespace ebbtide::init
