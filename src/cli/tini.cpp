#include <getopt.h>

#include <cstdlib>

#include <fmt/format.h>

#include "ebbtide/base/core/escape.hpp"
#include "ebbtide/cli/local_commands.hpp"
#include "ebbtide/cli/other_inits.hpp"

namespace ebbtide::cli {
namespace {

constexpr std::string_view help = R"(Usage: tini [OPTIONS] [--] PROGRAM [ARGUMENT...]

This is ebbtide in tini's place. It drains only if an EBBTIDE_ option is set.

  -s         Adopt orphans when not PID 1; or set TINI_SUBREAPER
  -g         Signal the child's process group; or set TINI_KILL_PROCESS_GROUP
  -e CODE    Report this status of the child as 0; may be repeated
  -p SIGNAL  Receive this signal, such as SIGTERM, when our parent dies
  -w         Warn of each orphan that is reaped
  -v         Say more; TINI_VERBOSITY sets the level, which starts at 1
  -h         Print this help
  -l         Print the licence's name
  --version  Print the version, if it is the only argument)";

[[noreturn]] void refuse(const std::string& why) {
  throw Fatal(ExitCode::failed, why + "; see `tini -h`");
}

/// tini goes by whether a variable exists, not by its value.
bool is_set(const char* name) { return std::getenv(name) != nullptr; }

int read_status(const char* text) {
  char* end = nullptr;
  const long status = std::strtol(text, &end, 10);
  if (*end != '\0' || status < 0 || status > 255)
    refuse(fmt::format("-e {}: write 0 to 255", text));
  return static_cast<int>(status);
}

Signal read_signal(std::string_view text) {
  const auto signal = parse_signal(text);
  const bool classic = signal && *signal > 0 && *signal <= SIGSYS && *signal != SIGPWR &&
                       *signal != SIGSTKFLT && *signal != SIGIO;
  if (!classic || text != "SIG" + signal_name(*signal)) {
    refuse(fmt::format("-p {}: write a name such as SIGTERM", text));
  }
  return *signal;
}

void trace(const std::string& text) {
  sys::write_if_room(STDOUT_FILENO, "tini: " + escape(text) + "\n");
}

}  // namespace

std::optional<init::InitOptions> translate_tini(std::span<char*> arguments, bool drains,
                                                report::Log& log) {
  const auto print = [](std::string_view text) {
    report::print_result(text);
    return std::nullopt;
  };
  // Docker reads what stands before the dash.
  if (arguments.size() == 2 && std::string_view{arguments[1]} == "--version") {
    return print(fmt::format("tini version 0.19.0 - ebbtide {}", version()));
  }
  init::InitOptions options{.signals = {.map = {{SIGTTIN, no_signal}, {SIGTTOU, no_signal}}},
                            .group = is_set("TINI_KILL_PROCESS_GROUP"),
                            .terminal = init::TerminalPolicy::seize,
                            .leftovers = init::LeftoverPolicy::ignore,
                            .subreaper = is_set("TINI_SUBREAPER"),
                            .shell_fallback = true,
                            .start_statuses = {.other = 1}};
  long verbosity = 1;
  bool names_orphans = false;
  // Like the original on glibc, this takes flags from after the command too.
  const char* const letters = is_set("POSIXLY_CORRECT") ? "+sge:p:wvhl" : "-sge:p:wvhl";
  const option no_long_options{};
  const auto next = [&] {
    // musl would take a lone dash for the end of the options.
    if (*letters == '-' && optind < std::ssize(arguments) &&
        std::string_view{arguments[optind]} == "-") {
      optarg = arguments[optind++];
      return 1;
    }
    return ::getopt_long(static_cast<int>(arguments.size()), arguments.data(), letters,
                         &no_long_options, nullptr);
  };
  opterr = 0;
  for (int letter = next(); letter != -1; letter = next()) {
    if (letter == 'h') return print(help);
    if (letter == 'l') return print("ebbtide is under the MIT licence.");
    if (letter == '?') refuse("an option is unknown, or lacks its value");
    if (letter == 1) options.command.emplace_back(optarg);
    if (letter == 'e') options.success_exits.push_back(read_status(optarg));
    if (letter == 'p') options.parent_death_signal = read_signal(optarg);
    if (letter == 'v') ++verbosity;
    options.subreaper |= letter == 's';
    options.group |= letter == 'g';
    names_orphans |= letter == 'w';
  }
  options.command.insert(options.command.end(), arguments.begin() + optind, arguments.end());
  if (options.command.empty()) refuse("there is no program to run");

  if (const char* const level = std::getenv("TINI_VERBOSITY"))
    verbosity = std::strtol(level, nullptr, 10);
  options.log = supervisor_log(log, std::nullopt);
  if (verbosity < 1) options.log.warn = [](const std::string& /*text*/) {};
  if (verbosity >= 2) options.log.trace = trace;
  if (names_orphans && verbosity >= 1) {
    options.log.reaped_orphan = [&log](pid_t pid) {
      log.warn("init", fmt::format("reaped the orphan {}", pid));
    };
  }
  if (!options.subreaper && !drains && ::getpid() != 1) {
    options.log.warn(
        "not PID 1, so orphans will not be reaped here; give -s or set TINI_SUBREAPER");
  }
  return options;
}

}  // namespace ebbtide::cli
