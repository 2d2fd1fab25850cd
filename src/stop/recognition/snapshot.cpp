#include "ebbtide/stop/recognition/snapshot.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/sys/files.hpp"
#include "ebbtide/base/sys/listening_ports.hpp"
#include "ebbtide/base/sys/network.hpp"

namespace ebbtide::recognition {
namespace {

/// Real trees are a few levels deep. The bound protects the stack from a runaway script.
constexpr int deepest_level = 32;
/// Read this many of an unknown program's children, before taking those of one name to be the same.
constexpr std::size_t workers_read = 32;

std::string link_of(pid_t pid, std::string_view name) {
  return sys::read_link(sys::proc_path(pid, name)).value_or("");
}

std::optional<sys::SignalSet> signals_in(std::string_view status, std::string_view key) {
  const auto mask = parse_integer<std::uint64_t>(sys::status_field(status, key), 16);
  return mask ? std::optional{sys::SignalSet::from_mask(*mask)} : std::nullopt;
}

/// The link, such as `socket:[123]`, of the process's first descriptor that is a TCP socket, or of
/// the one that is `wanted`. It is empty if there is none.
std::string find_socket(pid_t pid, std::string_view wanted = {}) {
  const auto folder = sys::proc_path(pid, "fd/");
  sys::Directory descriptors{folder};
  while (const auto name = descriptors.next()) {
    const auto path = folder + std::string{*name};
    if (wanted.empty() ? contains(sys::socket_protocol(path), "TCP")
                       : sys::read_link(path) == wanted) {
      return sys::read_link(path).value_or("");
    }
  }
  return {};
}

/// Whether `program`, which is below `server`, is a server in its own right. A worker has the
/// server's listener as its first TCP socket, and a helper such as rotatelogs has none.
bool serves_apart(const Program& program, const Program& server) {
  if (program.preset_by_name != nullptr) return program.preset_by_name != server.preset_by_name;
  const auto socket = find_socket(program.process.pid);
  return (!socket.empty() && find_socket(server.process.pid, socket).empty()) ||
         std::ranges::any_of(program.children,
                             [&](const Program& child) { return serves_apart(child, server); });
}

/// A shell starts a background command with /dev/null opened anew as its input, and with INT and
/// QUIT ignored. Either is evidence, since a program may undo one of them.
bool is_in_background(const sys::ProcessInfo& command) {
  const auto input_of = [](pid_t pid) {
    const auto details = sys::read_proc(pid, "fdinfo/0");
    return link_of(pid, "fd/0").append(sys::status_field(details, "flags"));
  };
  const auto ignored = signals_in(sys::read_proc(command.pid, "status"), "SigIgn");
  return (ignored && (ignored->has(SIGINT) || ignored->has(SIGQUIT))) ||
         input_of(command.pid) != input_of(command.parent);
}

/// Reads all but what concerns the process's children.
Program read_program(const sys::ProcessInfo& process) {
  const auto executable = link_of(process.pid, "exe");
  const auto command = sys::command_line(process.pid);
  // The command line is empty once the main thread has exited.
  Program program{
      .process = process,
      .known = &identify(command.empty() ? CommandLine{process.name} : command, executable)};
  program.preset_by_name = program.known->preset;
  // wchan names the kernel function that the process sleeps in, and reads 0 if we may not look.
  const auto wchan = sys::read_proc(process.pid, "wchan");
  // dash and BusyBox wait for a foreground command in another system call than they use for
  // `wait`. bash uses the same one for both.
  program.waits_for_foreground =
      (executable.ends_with("/dash") || executable.ends_with("/busybox")) && wchan == "do_wait";

  const auto status = sys::read_proc(process.pid, "status");
  program.handled = signals_in(status, "SigCgt");
  if (!program.handled || program.role() == Role::shell) return program;
  program.handled->add(signals_in(status, "SigBlk").value_or(sys::SignalSet{}));
  // While a process waits in sigwait, the signals that it waits for are in neither mask.
  if (contains(wchan, "sigtimedwait")) program.handled = sys::SignalSet::all();
  const auto* const preset = program.known->preset;
  if (preset != nullptr && preset->signal != SIGTERM && !program.may_handle(preset->signal)) {
    program.known = &identify({});
  }
  // Where wchan is hidden, any sleeping process may be in sigwait.
  if (process.state == 'S' && wchan.size() <= 1 && program.role() != Role::server) {
    program.handled = sys::SignalSet::all();
  }
  return program;
}

Program read_tree(const sys::ProcessTree& tree, const sys::ProcessInfo& process, int level) {
  auto program = read_program(process);
  const auto* const preset = program.known->preset;
  if (preset != nullptr && preset->ignore_port != 0) {
    const sys::Scope server{sys::Scope::Kind::tree, process.pid};
    program.ports = sys::listening_ports(server).value_or(std::vector<Port>{});
  }
  if (level == deepest_level) return program;

  std::set<std::string> outputs;
  if (program.role() == Role::shell) {
    for (const auto& writer : tree.descendants_of(process.pid)) {
      outputs.insert({link_of(writer.pid, "fd/1"), link_of(writer.pid, "fd/2")});
    }
  }
  // A program may have a thousand workers, and reading each would hold up the signal. Those that a
  // server has inherited from a script are older than its first worker.
  std::map<std::string, Program> workers;
  bool has_workers = false;
  for (const auto& child : tree.children_of(process.pid)) {
    const bool is_namesake = child.name == process.name;
    if (child.has_exited() || (is_namesake && has_workers)) continue;
    const bool is_worker = program.role() == Role::unknown &&
                           program.children.size() >= workers_read &&
                           tree.children_of(child.pid).empty();
    const auto worker = is_worker ? workers.find(child.name) : workers.end();
    auto below = worker != workers.end() ? worker->second : read_tree(tree, child, level + 1);
    below.process = child;
    if (is_worker) workers.try_emplace(child.name, below);
    if (preset != nullptr && !serves_apart(below, program)) {
      has_workers |= is_namesake;
      continue;
    }
    if (program.role() == Role::shell) {
      const auto input = link_of(child.pid, "fd/0");
      below.reads_pipeline = input.starts_with("pipe:") && outputs.contains(input);
      below.in_background = program.traps_exit() && is_in_background(child);
    }
    program.children.push_back(std::move(below));
  }
  program.uses_tcp = program.role() == Role::unknown && !program.children.empty() &&
                     !find_socket(process.pid).empty();
  return program;
}

}  // namespace

bool Program::may_forward(Signal signal, const Program& command) const {
  if (!handled) return true;
  if (!handled->has(signal)) return false;
  // Even if there is a trap, it cannot run while bash waits for a foreground command.
  if (traps_exit()) return command.in_background;
  // Shells catch INT even with no trap. A script that means to forward it traps others too.
  return signal != SIGINT || handled->has(SIGTERM) || handled->has(SIGQUIT) || handled->has(SIGHUP);
}

bool Program::finishes_on_term() const { return known->on_term == OnTerm::finishes; }

StopSignals Program::stop_signals() const {
  return {known->preset->signal, known->preset->deadline_signal};
}

std::vector<Program> take_snapshot(const sys::ProcessTable& table,
                                   std::span<const sys::ProcessInfo> roots) {
  const sys::ProcessTree tree{table};
  std::vector<Program> programs;
  for (const auto& root : roots) programs.push_back(read_tree(tree, root, 0));
  return programs;
}

}  // namespace ebbtide::recognition
