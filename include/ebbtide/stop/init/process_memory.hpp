#pragma once

#include <optional>
#include <unordered_map>

#include "ebbtide/base/sys/proc.hpp"

namespace ebbtide::init {

/// The processes of an earlier listing that need not be read again. Reading a thousand takes the
/// kernel tens of milliseconds, by which a signal would be late.
///
/// Strangers are not our descendants, and can never become so. Workers are the children of one
/// parent that share a name, and are remembered only where there are very many.
class ProcessMemory {
 public:
  ProcessMemory() = default;
  ProcessMemory(const sys::ProcessTable& table, pid_t self);

  /// The process with this PID and this folder in /proc, or null if it must be read. `listed` is
  /// the new listing so far. A worker's parent must be running in it, since an orphan has another
  /// now.
  const sys::ProcessInfo* recall(pid_t pid, std::uint64_t folder,
                                 const sys::ProcessTable& listed) const;

 private:
  struct Entry {
    sys::ProcessInfo process;
    std::optional<std::uint64_t> parent_start;  ///< Absent for a stranger.
  };

  std::unordered_map<pid_t, Entry> entries_;
};

}  // namespace ebbtide::init
