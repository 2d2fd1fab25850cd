#include "ebbtide/init/shells.hpp"

#include <algorithm>

#include "ebbtide/core/text.hpp"
#include "ebbtide/sys/files.hpp"

namespace ebbtide::init {
namespace {

using sys::ProcessInfo;
using sys::ProcessTable;

std::string link_of(const ProcessInfo& process, std::string_view name) {
  return sys::read_link(sys::proc_path(process.pid, name)).value_or("");
}

/// Whether the script has a trap for `signal`, as opposed to a handler of the shell's own.
bool traps(const ProcessInfo& shell, Signal signal) {
  const auto caught = sys::caught_signals(shell.pid);
  // For an EXIT trap, bash catches every fatal signal, and then dies of it as usual.
  if (!caught.has(signal) || caught.has(SIGSEGV)) return false;
  // Shells catch INT anyway. A script that means to forward it will trap others too.
  return signal != SIGINT || caught.has(SIGTERM) || caught.has(SIGQUIT) || caught.has(SIGHUP);
}

/// A trap does not run until the foreground command has ended. dash and BusyBox wait for that
/// in another system call than for `wait`; bash gives no such sign.
bool waits_for_foreground(const ProcessInfo& shell) {
  const auto program = link_of(shell, "exe");
  return (program.ends_with("/dash") || program.ends_with("/busybox")) &&
         sys::read_proc(shell.pid, "wchan") == "do_wait";
}

/// As `tee` does in `server | tee log`. It will end by itself, and the server needs it until then.
bool reads_from_one_of(const ProcessInfo& process, const ProcessTable& writers) {
  const auto input = link_of(process, "fd/0");
  return input.starts_with("pipe:") &&
         std::any_of(writers.begin(), writers.end(), [&](const ProcessInfo& writer) {
           return link_of(writer, "fd/1") == input || link_of(writer, "fd/2") == input;
         });
}

void collect(const ProcessTable& table, const ProcessInfo& process, Signal signal,
             Recipients& recipients) {
  recipients.now.push_back(process);
  if (!is_shell(process)) return;
  const auto family = sys::descendants_of(table, process.pid);
  ProcessTable commands;
  for (const auto& child : sys::children_of(family, process.pid)) {
    (reads_from_one_of(child, family) ? recipients.spared : commands).push_back(child);
  }
  auto told = commands.begin();
  if (traps(process, signal)) {
    // The foreground command is the latest to have started.
    told = commands.end() - (!commands.empty() && waits_for_foreground(process) ? 1 : 0);
  }
  for (auto command = commands.begin(); command != told; ++command) {
    recipients.spared.push_back(*command);
    for (auto& below : sys::descendants_of(table, command->pid)) {
      recipients.spared.push_back(std::move(below));
    }
  }
  for (; told != commands.end(); ++told) collect(table, *told, signal, recipients);
}

}  // namespace

bool is_shell(const ProcessInfo& process) {
  const auto name = sys::program_name(process.pid);
  const auto shells = split("sh ash bash dash ksh mksh zsh", " ");
  return std::count(shells.begin(), shells.end(), name.substr(name.starts_with('-') ? 1 : 0)) > 0;
}

Recipients find_recipients(const ProcessTable& table, const ProcessInfo& process, Signal signal) {
  Recipients recipients;
  collect(table, process, signal, recipients);
  return recipients;
}

}  // namespace ebbtide::init
