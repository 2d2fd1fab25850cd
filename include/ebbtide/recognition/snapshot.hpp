#pragma once

#include <optional>
#include <span>
#include <vector>

#include "ebbtide/recognition/known_programs.hpp"
#include "ebbtide/sys/proc.hpp"

namespace ebbtide::recognition {

/// A running process and those below it, with all that is needed to decide how to stop them.
/// Decisions are pure functions of these trees.
struct Program {
  sys::ProcessInfo process;
  const KnownProgram* known = nullptr;  ///< Never null in a snapshot.
  /// The signals that it catches, blocks or waits for. For a shell, those that it catches.
  /// Absent where /proc does not say, as under gVisor.
  std::optional<sys::SignalSet> handled;
  /// Whether it is a shell that is known to be waiting for a foreground command. A trap does not
  /// run until that command has ended.
  bool waits_for_foreground = false;
  /// Whether it reads another program's output from a pipe, as tee does in `server | tee log`.
  bool reads_pipeline = false;
  /// Whether it has a TCP socket open. It is examined only in an unknown program with children.
  bool uses_tcp = false;
  /// Oldest first. A server's workers are left out, so its only children are other servers, which
  /// it inherits from a script such as `php-fpm & exec nginx`.
  std::vector<Program> children;

  Role role() const { return known->role; }

  /// Whether it would survive `signal` and could act on it. Without evidence, it may.
  bool may_handle(Signal signal) const { return !handled || handled->has(signal); }

  /// For a shell: whether its script has a trap for `signal`. Without evidence, it may.
  bool may_trap(Signal signal) const;
};

/// Reads from /proc the tree of each process in `roots`. `table` must list their descendants.
std::vector<Program> take_snapshot(const sys::ProcessTable& table,
                                   std::span<const sys::ProcessInfo> roots);

}  // namespace ebbtide::recognition
