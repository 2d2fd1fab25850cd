#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ebbtide/base/sys/files.hpp"
#include "ebbtide/base/sys/signals.hpp"

/// Reading about processes in /proc. A process may exit at any moment, and that is not an error.
namespace ebbtide::sys {

/// The fields of /proc/PID/stat that ebbtide uses.
struct ProcessInfo {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t group = 0;
  /// When it started, in clock ticks since boot. PIDs are reused, but this pair is not.
  std::uint64_t start = 0;
  char state = '?';  ///< The state of its main thread.
  std::string name;  ///< The kernel keeps only the first 15 bytes.
  int threads = 1;
  /// The inode of its folder in /proc, if it comes from a listing. A reused PID gets another.
  std::uint64_t folder = 0;

  /// A process whose main thread has exited shows as a zombie while its other threads still run.
  bool has_exited() const { return (state == 'Z' || state == 'X') && threads <= 1; }
  /// Whether both describe the same process, and not just the same PID.
  bool is(const ProcessInfo& other) const { return pid == other.pid && start == other.start; }
};
using ProcessTable = std::vector<ProcessInfo>;

std::optional<ProcessInfo> parse_stat(std::string_view text);

/// The value of `key`, such as `SigCgt`, in the text of /proc/PID/status; empty if it has none.
std::string_view status_field(std::string_view text, std::string_view key);

/// Whether /proc is mounted and belongs to our own PID namespace. If not, `read_process` and
/// `list_processes` find nothing.
bool proc_is_usable();

std::string proc_path(pid_t pid, std::string_view file);
/// The content of /proc/PID/FILE; empty if it cannot be read.
std::string read_proc(pid_t pid, std::string_view file);

std::optional<ProcessInfo> read_process(pid_t pid);

/// Given a PID, the inode of its folder and the listing so far, returns the process if it need not
/// be read.
using Recall = std::function<const ProcessInfo*(pid_t, std::uint64_t, const ProcessTable&)>;

/// Reads every process, one at a time and in the order of their PIDs.
class ProcessListing {
 public:
  ProcessListing();
  std::optional<ProcessInfo> next(const Recall& recall = {}, const ProcessTable& listed = {});

 private:
  Directory proc_;
};

ProcessTable list_processes(const Recall& recall = {});

/// The process with this PID in a table from `list_processes`, or null.
const ProcessInfo* find_process(const ProcessTable& table, pid_t pid);

/// An index of a table by parent. Building it, and each query, take linear time at most. The table
/// must outlive it.
class ProcessTree {
 public:
  explicit ProcessTree(const ProcessTable& table);

  /// In the order of the table.
  ProcessTable children_of(pid_t parent) const;
  /// Parents come before their children. `root` itself is not included.
  ProcessTable descendants_of(pid_t root) const;

 private:
  std::size_t size_;
  std::unordered_map<pid_t, std::vector<const ProcessInfo*>> children_;
};

inline ProcessTable descendants_of(const ProcessTable& table, pid_t root) {
  return ProcessTree{table}.descendants_of(root);
}

/// The non-empty arguments of the process, or the title that it has written over them.
std::vector<std::string> command_line(pid_t pid);
/// The base name of the process's argv[0].
std::string program_name(pid_t pid);

/// What the kernel calls the socket at a path such as /proc/1/fd/3: `TCP`, `TCPv6`, `UNIX-STREAM`
/// and so on. It is empty for any other descriptor.
std::string socket_protocol(const std::string& descriptor);

/// The container's own first process. That is PID 1, unless the pod shares its PID namespace.
std::optional<ProcessInfo> container_main_process();

Duration age_of(const ProcessInfo& process);

}  // namespace ebbtide::sys
