#include <getopt.h>

#include <array>
#include <cstdlib>

#include <fmt/format.h>

#include "ebbtide/base/sys/files.hpp"
#include "ebbtide/cli/local_commands.hpp"
#include "ebbtide/cli/other_inits.hpp"

namespace ebbtide::cli {
namespace {

constexpr std::string_view help = R"(Usage: dumb-init [OPTIONS] [--] PROGRAM [ARGUMENT...]

This is ebbtide in dumb-init's place. It drains only if an EBBTIDE_ option is set.

  -c, --single-child  Signal only the child, and start no session for it;
                      or set DUMB_INIT_SETSID=0
  -r, --rewrite S:R   Forward signal number S as R; 0 drops it; may be repeated
  -v, --verbose       Say what happens; or set DUMB_INIT_DEBUG=1
  -h, --help          Print this help
  -V, --version       Print the version
)";

constexpr auto long_options = std::to_array<option>({
    {"single-child", no_argument, nullptr, 'c'},
    {"rewrite", required_argument, nullptr, 'r'},
    {"verbose", no_argument, nullptr, 'v'},
    {"help", no_argument, nullptr, 'h'},
    {"version", no_argument, nullptr, 'V'},
    {},
});

[[noreturn]] void refuse(const std::string& why) {
  throw Fatal(ExitCode::failed, why + "; see `dumb-init --help`");
}

/// Like the original, this overlooks whatever follows the second number.
Rewrite read_rewrite(const char* text) {
  char* colon = nullptr;
  char* end = nullptr;
  const long from = std::strtol(text, &colon, 10);
  const long to = *colon == ':' ? std::strtol(colon + 1, &end, 10) : -1;
  if (from < 1 || from > SIGSYS || to < 0 || to > SIGSYS || end == colon + 1) {
    refuse(fmt::format("-r {}: write two signal numbers up to 31, as in 15:3", text));
  }
  return {static_cast<Signal>(from), static_cast<Signal>(to)};
}

void use_own_session(init::InitOptions& options) {
  options.group = true;
  options.placement = sys::Placement::new_session;
  options.terminal = init::TerminalPolicy::surrender;
  options.leftovers = init::LeftoverPolicy::signal_group;
  // The kernel discards these for a group whose parent is in another session.
  auto& map = options.signals.map;
  map.insert(map.begin(), {{SIGTSTP, SIGSTOP}, {SIGTTIN, SIGSTOP}, {SIGTTOU, SIGSTOP}});
}

}  // namespace

std::optional<init::InitOptions> translate_dumb_init(std::span<char*> arguments, report::Log& log) {
  const auto print = [](std::string_view text) {
    (void)sys::write_all(STDERR_FILENO, text);
    return std::nullopt;
  };
  init::InitOptions options{.placement = sys::Placement::same_group,
                            .terminal = init::TerminalPolicy::leave,
                            .leftovers = init::LeftoverPolicy::ignore,
                            .subreaper = false,
                            .suspend_self_on = {SIGTSTP, SIGTTIN, SIGTTOU},
                            .leave_directory = true,
                            .shell_fallback = true,
                            .start_statuses = {2, 2, 2}};
  bool single_child = sys::variable("DUMB_INIT_SETSID") == "0";
  bool verbose = sys::variable("DUMB_INIT_DEBUG") == "1";
  const auto next = [&] {
    return ::getopt_long(static_cast<int>(arguments.size()), arguments.data(), "+cr:vhV",
                         long_options.data(), nullptr);
  };
  opterr = 0;
  for (int letter = next(); letter != -1; letter = next()) {
    if (letter == 'h') return print(help);
    if (letter == 'V') return print(fmt::format("dumb-init v1.2.5 - ebbtide {}\n", version()));
    if (letter == '?') refuse("an option is unknown, or lacks its value");
    if (letter == 'r') options.signals.map.push_back(read_rewrite(optarg));
    single_child |= letter == 'c';
    verbose |= letter == 'v';
  }
  options.command.assign(arguments.begin() + optind, arguments.end());
  if (options.command.empty()) refuse("there is no program to run");
  if (!single_child) use_own_session(options);
  options.log = supervisor_log(log, verbose ? std::optional{LogLevel::info} : std::nullopt);
  return options;
}

}  // namespace ebbtide::cli
