#pragma once

#include <optional>
#include <string>

#include "ebbtide/core/plan.hpp"
#include "ebbtide/sys/proc.hpp"

namespace ebbtide::drain {

/// Lets the drains of one process agree on which of them signals it.
///
/// A record is a file in /dev/shm, and creating it exclusively is the lock: no drain waits for
/// another, and none can die holding it. A pod's containers share that folder and it outlives
/// them, so the name has the format's version, our uid, the PID namespace, the PID and its start
/// time. The content is the option that named the target.
class Record {
 public:
  enum class Step { stop_signal, final_signal };

  Record(const std::optional<sys::ProcessInfo>& process, const TargetSpec& spec);

  /// Returns whether the step is ours to take. An error means that the record is unusable.
  Result<bool> claim(Step step) const;
  bool is_claimed(Step step) const;
  /// For when the signal could not be sent, or the process has gone.
  void erase() const;

 private:
  std::string path(Step step) const;

  std::string stem_;
  std::string content_;
};

/// The process that an earlier drain of `spec` has signalled, if it still runs. Removes the
/// records of those that do not.
std::optional<sys::ProcessInfo> find_signalled(const TargetSpec& spec);

}  // namespace ebbtide::drain
