#pragma once

#include <span>
#include <string_view>

#include "ebbtide/core/presets.hpp"
#include "ebbtide/core/words.hpp"

/// Telling which server runs, and which programs only wrap it, from what /proc shows.
namespace ebbtide::recognition {

enum class Role {
  unknown,
  server,
  /// Runs commands, and passes a signal on only if its script has a trap.
  shell,
  /// Starts one command and mishandles signals: su kills the command 2s after TERM, and yarn exits
  /// without waiting for it.
  launcher,
  /// Passes every signal to its child, and waits for the child.
  init,
  /// An init that signals its child's whole process group.
  group_init,
  /// Runs several services, and stops them according to its own configuration.
  manager,
  /// Starts several services, and exits on a signal without passing it on, as runsvdir does.
  spawner,
  /// Often runs beside a server and serves no one, such as `tail -f`.
  helper,
};

/// One row of the table of programs.
struct KnownProgram {
  /// The program's names, separated by spaces, in lower case and without a version at the end.
  std::string_view names;
  Role role = Role::server;
  /// Set for servers only.
  const Preset* preset = nullptr;
  /// For a script, the name of its interpreter.
  std::string_view interpreter;
  /// If set, the row applies only to a command line that has this argument.
  std::string_view argument;
  /// Whether it usually hands requests to another server, which must therefore outlive it.
  bool is_proxy = false;
  /// Whether it finishes its running work when it gets TERM.
  bool finishes_on_term = false;
  /// If set, only the versions that catch this signal finish their work on TERM.
  Signal if_it_catches = no_signal;
};

std::span<const KnownProgram> known_programs();

/// Finds the row for a command line, or returns a row whose role is `unknown`. It understands
/// paths, versioned names such as `php-fpm8.2`, interpreters, and the titles that servers write
/// over their command line. `executable` is the file that the process runs, where that is known.
const KnownProgram& identify(const CommandLine& command, std::string_view executable = {});

}  // namespace ebbtide::recognition
