#pragma once

#include <functional>
#include <optional>

#include "ebbtide/sys/loop.hpp"
#include "ebbtide/sys/proc.hpp"

namespace ebbtide::sys {

/// A hold on a process that need not be our child. It never reaches another one that has come by
/// the same PID: it uses a pidfd, or where the kernel has none, checks the start time.
class Process {
 public:
  /// Nothing if there is no such process, or if it has exited.
  static std::optional<Process> open(pid_t pid);
  /// Nothing also if the PID is another's by now.
  static std::optional<Process> open(const ProcessInfo& info);

  pid_t pid() const { return pid_; }
  /// Absent where /proc does not show the process.
  const std::optional<ProcessInfo>& info() const { return info_; }

  bool has_exited() const;

  /// Returns 0 or the errno. no_signal only tests the permission.
  int send(Signal signal) const;

 private:
  friend class ExitWatch;
  explicit Process(pid_t pid) : pid_(pid) {}

  pid_t pid_;
  std::optional<ProcessInfo> info_;
  Fd pidfd_;
};

/// Calls back once, when a process has exited. The Process must outlive it.
class ExitWatch {
 public:
  ExitWatch(Loop& loop, const Process& process, Loop::Callback exited);
  ExitWatch(const ExitWatch&) = delete;
  ExitWatch& operator=(const ExitWatch&) = delete;

 private:
  void check();

  Loop& loop_;
  const Process& process_;
  Loop::Callback exited_;
  Ticket ticket_;
};

}  // namespace ebbtide::sys
