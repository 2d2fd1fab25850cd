#include "ebbtide/stop/init/process_memory.hpp"

#include <map>

namespace ebbtide::init {
namespace {

/// Read at least this many workers of each parent, before taking the rest to be unchanged. That
/// covers a shell's few children, which have its name only until they run a command.
constexpr int workers_always_read = 64;

}  // namespace

ProcessMemory::ProcessMemory(const sys::ProcessTable& table, pid_t self) {
  const sys::ProcessTree tree{table};
  // PID 1 adopts anyone's orphans. A process whose parent was not listed may be an orphan of ours.
  if (self != 1) {
    for (const auto& process : tree.descendants_of(0))
      entries_.emplace(process.pid, Entry{process});
  }
  std::map<std::pair<pid_t, std::string>, int> namesakes;
  for (const auto& process : tree.descendants_of(self)) {
    entries_.erase(process.pid);
    const auto* const parent = sys::find_process(table, process.parent);
    if (parent != nullptr && ++namesakes[{parent->pid, process.name}] > workers_always_read) {
      entries_[process.pid] = {process, parent->start};
    }
  }
}

const sys::ProcessInfo* ProcessMemory::recall(pid_t pid, std::uint64_t folder,
                                              const sys::ProcessTable& listed) const {
  const auto found = entries_.find(pid);
  if (found == entries_.end() || found->second.process.folder != folder) return nullptr;
  const auto& [process, parent_start] = found->second;
  if (!parent_start) return &process;
  const auto* const parent = sys::find_process(listed, process.parent);
  const bool is_orphan = parent == nullptr || parent->start != parent_start || parent->has_exited();
  return is_orphan ? nullptr : &process;
}

}  // namespace ebbtide::init
