#include "ebbtide/cli/help.hpp"

#include <fmt/format.h>

#include "ebbtide/core/presets.hpp"
#include "ebbtide/core/text.hpp"

namespace ebbtide::cli {
namespace {

constexpr std::string_view conventions =
    "TIME is 250ms, 1.5s, 1m30s, or 20 for seconds. Options with ... may repeat.";
constexpr std::string_view variables =
    "A variable such as EBBTIDE_PROBE_TIMEOUT sets its option, unless a flag does.";

constexpr std::string_view exit_statuses = R"(.SH EXIT STATUS
.TP
0
Drained, or the backend is gone; the wait is over.
.TP
1
The job could not be done: no such target, no permission, or a failed action.
.TP
2
A usage error.
.TP
3
The deadline or the time-out passed with work left.
.TP
4
The count, or the state of the cluster, was unknown.
.PP
Once its command has started, run exits with that command's status, or 128+N for signal N.
It exits with 126 or 127 if the command cannot start.
.SH OTHER NAMES
Started as tini, tini-static, docker-init or dumb-init, ebbtide takes that program's options,
and drains only if an EBBTIDE_ option is set.)";

std::string usage_of(const Command& command) {
  return std::string{trim(fmt::format("ebbtide {} [OPTIONS] {}", command.name, command.operands))};
}

std::string synopsis_of(const Option& option) {
  const auto letter = option.letter != 0 ? fmt::format("-{}, ", option.letter) : "";
  return std::string{trim(fmt::format("{}--{} {}", letter, option.name, option.value))};
}

std::string two_columns(std::string left, std::string_view right) {
  constexpr std::size_t width = 27;
  left += left.size() < width ? std::string(width - left.size(), ' ')
                              : "\n" + std::string(width + 2, ' ');
  return fmt::format("  {}{}\n", left, right);
}

std::string roff(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    escaped += c == '-' ? "\\-" : c == '\'' ? "\\(aq" : c == '\\' ? "\\e" : std::string(1, c);
  }
  return escaped;
}

std::string man_section(const Command& command) {
  auto text = fmt::format(".SS {}\n{}\n.PP\n.RS\n.EX\n{}\n.EE\n.RE\n", roff(usage_of(command)),
                          roff(command.description), roff(command.example));
  for (const auto* const option : options_of(command.id)) {
    if (option->name == "help") continue;
    text += fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(synopsis_of(*option)), roff(option->help));
  }
  return text;
}

}  // namespace

std::string overview(std::string_view prefix) {
  std::string text = "ebbtide stops a server without dropping its clients.\n\nCommands:\n";
  for (const auto& command : all_commands()) {
    if (command.name.starts_with(prefix))
      text += fmt::format("  {:17}{}\n", command.name, command.summary);
  }
  return text +
         "\n`ebbtide COMMAND --help` shows its options, and `ebbtide --version` the version.";
}

std::string help_for(const Command& command) {
  auto text = fmt::format("Usage: {}\n\n{}\n", usage_of(command), command.description);
  std::string_view group;
  std::string notes;
  for (const auto* const option : options_of(command.id)) {
    if (std::exchange(group, option->group) != group) text += fmt::format("\n{}:\n", group);
    text += two_columns(synopsis_of(*option), option->help);
    if (option->name == "preset") notes = "Presets: " + join(option->choices(), ", ") + ".\n";
  }
  if (contains(text, " TIME")) notes += fmt::format("{}\n", conventions);
  if ((command.id & with_variables) != 0) notes += fmt::format("{}\n", variables);
  return fmt::format("{}{}{}\nExample:\n  {}", text, notes.empty() ? "" : "\n", notes,
                     command.example);
}

std::string man_page() {
  auto text = fmt::format(
      ".TH EBBTIDE 1 \"\" \"ebbtide {}\" \"User Commands\"\n.nh\n.ad l\n"
      ".SH NAME\nebbtide \\- stop a server without dropping its clients\n"
      ".SH SYNOPSIS\n.B ebbtide\n.I COMMAND\n[OPTIONS]\n"
      ".SH DESCRIPTION\nA drain announces the stop, keeps serving until clients no longer arrive,\n"
      "waits for the count of connections to fall or for the deadline,\n"
      "sends the server its own graceful signal once, and waits for it to exit.\n"
      "A count that cannot be read is unknown, never zero.\n.PP\n{}\n"
      "Defaults stand in parentheses; a pod is wherever KUBERNETES_SERVICE_HOST is set.\n"
      ".SH COMMANDS\n",
      version(), conventions);
  for (const auto& command : all_commands()) text += man_section(command);
  text += ".SH PRESETS\n";
  for (const auto& preset : presets) {
    text += fmt::format(".TP\n.B {}\n{}\n", roff(preset.name), roff(preset.options));
  }
  return text + fmt::format(
                    ".SH ENVIRONMENT\nFor run, drain, count and ready:\n{}\n"
                    "NO_COLOR turns the colours of the live view off.\n{}",
                    variables, exit_statuses);
}

}  // namespace ebbtide::cli
