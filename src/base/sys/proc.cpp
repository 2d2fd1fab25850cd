#include "ebbtide/base/sys/proc.hpp"

#include <fcntl.h>
#include <sys/xattr.h>

#include <array>

#include <fmt/format.h>

#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/sys/clock.hpp"

namespace ebbtide::sys {
namespace {

/// `path` is that of a process's stat file, from `folder`. Nothing here allocates, since a signal
/// may be waiting for thousands of these.
std::optional<ProcessInfo> read_stat(int folder, const char* path) {
  const Fd file{::openat(folder, path, O_RDONLY | O_CLOEXEC)};
  std::array<char, 1024> line;  // The fields that are used come well before its end.
  const auto size = file ? ::read(file.get(), line.data(), line.size()) : -1;
  return size > 0 ? parse_stat({line.data(), static_cast<std::size_t>(size)}) : std::nullopt;
}

}  // namespace

std::optional<ProcessInfo> parse_stat(std::string_view text) {
  // The name is in parentheses, and may itself contain parentheses and spaces.
  const auto open = text.find('(');
  const auto close = text.rfind(')');
  if (close == std::string_view::npos || open > close) return std::nullopt;
  constexpr std::size_t threads_field = 17;
  constexpr std::size_t start_field = 19;
  std::array<std::string_view, start_field + 1> fields;
  auto rest = text.substr(close + 1);
  for (auto& field : fields) field = take_word(rest);
  const auto pid = parse_integer<pid_t>(trim(text.substr(0, open)));
  const auto parent = parse_integer<pid_t>(fields[1]);
  const auto group = parse_integer<pid_t>(fields[2]);
  const auto start = parse_integer<std::uint64_t>(fields[start_field]);
  if (!pid || !parent || !group || !start) return std::nullopt;
  const std::string name{text.substr(open + 1, close - open - 1)};
  const int threads = parse_integer<int>(fields[threads_field]).value_or(1);
  return ProcessInfo{*pid, *parent, *group, *start, fields[0].front(), name, threads};
}

std::string_view status_field(std::string_view text, std::string_view key) {
  for (const auto line : split(text, "\n")) {
    if (const auto [name, value] = cut(line, ':'); name == key) return trim(value);
  }
  return {};
}

bool proc_is_usable() { return read_link("/proc/self") == std::to_string(::getpid()); }

std::string proc_path(pid_t pid, std::string_view file) {
  return fmt::format("/proc/{}/{}", pid, file);
}

std::string read_proc(pid_t pid, std::string_view file) {
  auto text = read_file(proc_path(pid, file));
  return text ? std::move(*text) : std::string{};
}

std::optional<ProcessInfo> read_process(pid_t pid) {
  return proc_is_usable() ? read_stat(AT_FDCWD, proc_path(pid, "stat").c_str()) : std::nullopt;
}

ProcessListing::ProcessListing() : proc_(proc_is_usable() ? Directory{"/proc"} : Directory{}) {}

std::optional<ProcessInfo> ProcessListing::next(const Recall& recall, const ProcessTable& listed) {
  while (const auto name = proc_.next()) {
    const auto pid = parse_integer<pid_t>(*name);
    if (!pid) continue;
    if (const auto* const known = recall ? recall(*pid, proc_.inode(), listed) : nullptr) {
      return *known;
    }
    if (auto process = read_stat(proc_.fd(), (std::string{*name} + "/stat").c_str())) {
      process->folder = proc_.inode();
      return process;
    }
  }
  return std::nullopt;
}

ProcessTable list_processes(const Recall& recall) {
  ProcessTable table;
  ProcessListing listing;
  while (auto process = listing.next(recall, table)) table.push_back(std::move(*process));
  return table;
}

const ProcessInfo* find_process(const ProcessTable& table, pid_t pid) {
  const auto found = std::ranges::lower_bound(table, pid, {}, &ProcessInfo::pid);
  return found != table.end() && found->pid == pid ? &*found : nullptr;
}

ProcessTree::ProcessTree(const ProcessTable& table) : size_(table.size()) {
  for (const auto& process : table) children_[process.parent].push_back(&process);
}

ProcessTable ProcessTree::children_of(pid_t parent) const {
  ProcessTable children;
  if (const auto found = children_.find(parent); found != children_.end()) {
    for (const auto* const child : found->second) children.push_back(*child);
  }
  return children;
}

ProcessTable ProcessTree::descendants_of(pid_t root) const {
  auto found = children_of(root);
  // Processes come and go while the table is read, so a reused PID can make a cycle, or a child
  // that is older than its parent.
  for (std::size_t i = 0; i < found.size() && found.size() < size_; ++i) {
    for (auto& child : children_of(found[i].pid)) {
      if (child.start >= found[i].start) found.push_back(std::move(child));
    }
  }
  return found;
}

std::vector<std::string> command_line(pid_t pid) {
  const auto text = read_proc(pid, "cmdline");
  const auto words = split(text, nul);
  return {words.begin(), words.end()};
}

std::string program_name(pid_t pid) {
  return std::string{base_name(cut(read_proc(pid, "cmdline"), '\0').first)};
}

std::string socket_protocol(const std::string& descriptor) {
  std::array<char, 32> name{};
  ::getxattr(descriptor.c_str(), "system.sockprotoname", name.data(), name.size() - 1);
  return name.data();
}

std::optional<ProcessInfo> container_main_process() {
  // The runtime starts a container's processes from outside the PID namespace, so their parent
  // reads as 0. The cgroup tells our container from the others of the pod.
  const auto own_cgroup = read_proc(::getpid(), "cgroup");
  if (::getpid() == 1 || read_proc(1, "cgroup") == own_cgroup) return read_process(1);
  std::optional<ProcessInfo> oldest;
  for (const auto& process : list_processes()) {
    if (process.parent != 0 || process.pid == ::getpid()) continue;
    if (read_proc(process.pid, "cgroup") != own_cgroup) continue;
    if (!oldest || process.start < oldest->start) oldest = process;
  }
  return oldest ? oldest : read_process(1);
}

Duration age_of(const ProcessInfo& process) {
  const auto tick = Duration{1s} / ::sysconf(_SC_CLK_TCK);
  return read_clock(CLOCK_BOOTTIME) - tick * static_cast<Duration::rep>(process.start);
}

}  // namespace ebbtide::sys
