#include "ebbtide/recognition/snapshot.hpp"

#include <algorithm>
#include <string>

#include "ebbtide/core/text.hpp"
#include "ebbtide/sys/files.hpp"

namespace ebbtide::recognition {
namespace {

/// Real trees are a few levels deep. The bound protects the stack from a runaway script.
constexpr int deepest_level = 32;
/// How many of a program's children are read one by one, before its further workers are presumed
/// to be like the last.
constexpr std::size_t workers_read = 32;

std::string link_of(pid_t pid, std::string_view name) {
  return sys::read_link(sys::proc_path(pid, name)).value_or("");
}

std::optional<sys::SignalSet> handled_signals(const Program& program, std::string_view wchan) {
  const auto status = sys::read_proc(program.process.pid, "status");
  const auto caught = parse_integer<std::uint64_t>(sys::status_field(status, "SigCgt"), 16);
  const auto blocked = parse_integer<std::uint64_t>(sys::status_field(status, "SigBlk"), 16);
  if (!caught || !blocked) return std::nullopt;
  if (program.role() == Role::shell) return sys::SignalSet::from_mask(*caught);
  // While a process waits in sigwait, the signals that it waits for are in neither mask. wchan
  // names the kernel function that it sleeps in, and reads 0 if we may not look.
  const bool hidden = program.process.state == 'S' && wchan.size() <= 1;
  if (hidden || contains(wchan, "sigtimedwait")) return sys::SignalSet::all();
  return sys::SignalSet::from_mask(*caught | *blocked);
}

bool has_tcp_socket(pid_t pid) {
  const auto folder = sys::proc_path(pid, "fd/");
  bool found = false;
  (void)sys::for_each_name(folder, [&](std::string_view name) {
    found = contains(sys::socket_protocol(folder + std::string{name}), "TCP");
    return !found;
  });
  return found;
}

bool reads_output_of(pid_t pid, const sys::ProcessTable& writers) {
  const auto input = link_of(pid, "fd/0");
  return input.starts_with("pipe:") && std::ranges::any_of(writers, [&](const auto& writer) {
           return link_of(writer.pid, "fd/1") == input || link_of(writer.pid, "fd/2") == input;
         });
}

const KnownProgram& identify_process(const sys::ProcessInfo& process, std::string_view executable) {
  const auto command = sys::command_line(process.pid);
  // The command line is empty once the main thread has exited.
  return identify(command.empty() ? CommandLine{process.name} : command, executable);
}

Program read_tree(const sys::ProcessTree& tree, const sys::ProcessInfo& process, int level) {
  const auto executable = link_of(process.pid, "exe");
  const auto wchan = sys::read_proc(process.pid, "wchan");
  Program program{.process = process, .known = &identify_process(process, executable)};
  program.handled = handled_signals(program, wchan);
  // dash and BusyBox wait for a foreground command in another system call than they use for
  // `wait`. bash uses the same one for both.
  program.waits_for_foreground =
      (executable.ends_with("/dash") || executable.ends_with("/busybox")) && wchan == "do_wait";
  if (level == deepest_level) return program;

  const bool is_server = program.role() == Role::server;
  const auto family =
      program.role() == Role::shell ? tree.descendants_of(process.pid) : sys::ProcessTable{};
  std::optional<Program> worker;
  for (const auto& child : tree.children_of(process.pid)) {
    // Comparing names first saves reading about each of a database's thousand workers.
    if (child.has_exited() || (is_server && child.name == process.name)) continue;
    // Any other program may have as many, and reading each would hold up the signal.
    const bool is_worker = program.role() == Role::unknown && child.name == process.name &&
                           tree.children_of(child.pid).empty();
    auto below = is_worker && worker ? *worker : read_tree(tree, child, level + 1);
    below.process = child;
    if (is_worker && !worker && program.children.size() >= workers_read) worker = below;
    const auto* const preset = below.known->preset;
    if (is_server && (preset == nullptr || preset == program.known->preset)) continue;
    below.reads_pipeline = !family.empty() && reads_output_of(child.pid, family);
    program.children.push_back(std::move(below));
  }
  program.uses_tcp =
      program.role() == Role::unknown && !program.children.empty() && has_tcp_socket(process.pid);
  return program;
}

}  // namespace

bool Program::may_trap(Signal signal) const {
  if (!handled) return true;
  // For an EXIT trap, bash catches every fatal signal, SEGV included, and then dies of it.
  if (!handled->has(signal) || handled->has(SIGSEGV)) return false;
  // Shells catch INT even with no trap. A script that means to forward it traps others too.
  return signal != SIGINT || handled->has(SIGTERM) || handled->has(SIGQUIT) || handled->has(SIGHUP);
}

std::vector<Program> take_snapshot(const sys::ProcessTable& table,
                                   std::span<const sys::ProcessInfo> roots) {
  const sys::ProcessTree tree{table};
  std::vector<Program> programs;
  for (const auto& root : roots) programs.push_back(read_tree(tree, root, 0));
  return programs;
}

}  // namespace ebbtide::recognition
