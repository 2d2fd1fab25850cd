#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ebbtide/sys/signals.hpp"

/// What /proc says about processes. Any of them may vanish at any moment, which is no error.
namespace ebbtide::sys {

struct ProcessInfo {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t group = 0;
  std::uint64_t start =
      0;  ///< Clock ticks since boot. With the PID, it names one process for good.
  char state = '?';
  std::string name;  ///< At most 15 bytes of it.

  bool has_exited() const { return state == 'Z' || state == 'X'; }
  bool is(const ProcessInfo& other) const { return pid == other.pid && start == other.start; }
};
using ProcessTable = std::vector<ProcessInfo>;

/// Reads the text of /proc/PID/stat.
std::optional<ProcessInfo> parse_stat(std::string_view text);

/// The value of `key`, such as `SigCgt`, in the text of /proc/PID/status; empty if it has none.
std::string_view status_field(std::string_view text, std::string_view key);

/// Whether /proc is there and numbers processes as our own PID namespace does. If not, the
/// functions below find nothing.
bool proc_is_usable();

std::string proc_path(pid_t pid, std::string_view file);
/// The content of /proc/PID/FILE; empty if it cannot be read.
std::string read_proc(pid_t pid, std::string_view file);

std::optional<ProcessInfo> read_process(pid_t pid);
ProcessTable list_processes();

ProcessTable children_of(const ProcessTable& table, pid_t parent);
/// Parents come before their children. `root` itself is not among them.
ProcessTable descendants_of(const ProcessTable& table, pid_t root);

/// The base name of the process's argv[0].
std::string program_name(pid_t pid);
SignalSet caught_signals(pid_t pid);

/// Calls `visit` with the inode of each socket that the process has open, until it returns false.
/// Returns false if we may not look.
bool for_each_socket_inode(pid_t pid, const std::function<bool(std::uint64_t)>& visit);

/// The container's own first process. That is PID 1, unless the pod shares its PID namespace.
std::optional<ProcessInfo> container_main_process();

/// How long ago the process started.
Duration age_of(const ProcessInfo& process);

}  // namespace ebbtide::sys
