#include "ebbtide/init/process_reader.hpp"

#include <algorithm>
#include <utility>

namespace ebbtide::init {
namespace {

/// So many workers of each parent are always read. A shell's few children, which have its name only
/// until they run a command, are among them.
constexpr int workers_always_read = 64;
constexpr int processes_per_slice = 100;

/// `table` is in the order of the PIDs.
const sys::ProcessInfo* find(const sys::ProcessTable& table, pid_t pid) {
  const auto found = std::ranges::lower_bound(table, pid, {}, &sys::ProcessInfo::pid);
  return found != table.end() && found->pid == pid ? &*found : nullptr;
}

}  // namespace

ProcessMemory::ProcessMemory(const sys::ProcessTable& table, pid_t self) {
  const sys::ProcessTree tree{table};
  // PID 1 adopts anyone's orphans. A process whose parent was not listed may be an orphan of ours.
  if (self != 1) {
    for (const auto& process : tree.descendants_of(0))
      entries_.emplace(process.pid, Entry{process});
  }
  std::unordered_map<pid_t, int> workers_of;
  for (const auto& process : tree.descendants_of(self)) {
    entries_.erase(process.pid);
    const auto* const parent = find(table, process.parent);
    const bool is_worker = parent != nullptr && parent->name == process.name;
    if (is_worker && ++workers_of[parent->pid] > workers_always_read) {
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
  const auto* const parent = find(listed, process.parent);
  const bool is_orphan = parent == nullptr || parent->start != parent_start || parent->has_exited();
  return is_orphan ? nullptr : &process;
}

void ProcessReader::read_ahead(sys::Loop::Callback done) {
  done_ = std::move(done);
  listing_.emplace();
  next_slice_ = loop_.after(0s, [this] { read_slice(); });
}

void ProcessReader::finish_reading_ahead() {
  while (listing_) read_slice();
}

void ProcessReader::read_slice() {
  for (int read = 0; read < processes_per_slice; ++read) {
    auto process = listing_->next();
    if (!process) {
      listing_.reset();
      next_slice_ = {};
      memory_ = ProcessMemory{std::exchange(table_, {}), ::getpid()};
      return std::exchange(done_, {})();
    }
    table_.push_back(std::move(*process));
  }
  next_slice_ = loop_.after(0s, [this] { read_slice(); });
}

sys::ProcessTable ProcessReader::list() const {
  sys::ProcessTable table;
  const sys::ProcessListing::Memory recall = [&](pid_t pid, std::uint64_t folder) {
    return memory_.recall(pid, folder, table);
  };
  sys::ProcessListing listing;
  while (auto process = listing.next(recall)) table.push_back(std::move(*process));
  return table;
}

}  // namespace ebbtide::init
