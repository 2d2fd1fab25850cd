#pragma once

#include <optional>
#include <span>
#include <string>

#include "ebbtide/base/sys/fd.hpp"
#include "ebbtide/base/sys/proc.hpp"
#include "ebbtide/stop/drain/backend.hpp"
#include "ebbtide/stop/plan/plan.hpp"

namespace ebbtide::drain {

/// Lets several drains of one process agree on which of them signals it.
///
/// A record is a file in /dev/shm that says that the signal has been sent. Its name holds the
/// format's version, our uid, the PID namespace, the PID and its start time, because a pod's
/// containers share that folder and it outlives them. Its content is the option that named the
/// target.
///
/// A drain first locks a claim file, then signals, and then renames that file to the record. The
/// lock dies with its holder, so a drain that is killed before it signals blocks no other.
class SignalRecord {
 public:
  using Step = SignalStep;

  /// The outcome of asking to send a signal.
  struct Claim {
    /// If it is ours, send the signal, and then call `commit`.
    Turn turn = Turn::ours;
    /// Whether an earlier claim was never committed. Its holder most likely died before it
    /// signalled, but may have died just after.
    bool was_abandoned = false;
    sys::Fd lock;
  };

  /// The step `call` stands for `calls`. A drain with other calls has a record of its own.
  SignalRecord(const std::optional<sys::ProcessInfo>& process, const TargetSpec& spec,
               std::span<const Call> calls = {});

  /// Never waits. An error means that records cannot be used.
  Result<Claim> claim(Step step) const;
  /// Records that the signal has been sent. The caller must still hold the granted claim.
  void commit(Step step) const;
  bool is_sent(Step step) const;
  /// Removes every file of this process. Call it when the process has exited.
  void erase() const;

 private:
  std::string path(Step step) const;

  std::string stem_;
  std::string content_;
  std::string call_suffix_;
};

/// The process that an earlier drain of `spec` has signalled, if it still runs.
std::optional<sys::ProcessInfo> find_signalled(const TargetSpec& spec);

/// Removes the records of processes in our PID namespace that no longer run.
void remove_stale_records();

}  // namespace ebbtide::drain
