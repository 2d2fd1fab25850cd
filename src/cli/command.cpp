#include "ebbtide/cli/command.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace ebbtide::cli {
namespace {

constexpr auto log_formats =
    std::to_array<Named<LogFormat>>({{"text", LogFormat::text}, {"json", LogFormat::json}});
constexpr auto log_levels = std::to_array<Named<LogLevel>>({{"debug", LogLevel::debug},
                                                            {"info", LogLevel::info},
                                                            {"warn", LogLevel::warn},
                                                            {"error", LogLevel::error}});

}  // namespace

std::vector<const CommandInfo*> all_commands() {
  std::vector<const CommandInfo*> commands;
  for (const auto family :
       {local_commands(), rehearse_commands(), cluster_commands(), help_commands()}) {
    for (const auto& command : family) commands.push_back(&command);
  }
  return commands;
}

Invocation::Invocation(const CommandInfo& chosen) : info(chosen), command(info.create(options)) {
  const bool marks_common = std::ranges::any_of(options.all(), &Option::is_common);
  options.group("Output");
  if (info.logs) {
    options.add("--log-format", log_options.format, one_of<log_formats>, "The format of the log");
    options.add("--log-level LEVEL", log_options.level, one_of<log_levels>,
                "Log from debug, info, warn or error up");
  }
  options.add("-h, --help", wants_help, as_flag, "Print the common options").without_variable();
  options.add("--help-all", wants_all_help, as_flag, "Print every option").without_variable();
  for (auto& option : options.all()) option.is_common |= !marks_common;
}

void refuse_operands(const CommandInfo& info, std::string_view problem) {
  usage_error(fmt::format("{}; write `ebbtide {} [OPTIONS]{}{}`", problem, info.name,
                          info.operands.empty() ? "" : " ", info.operands));
}

Option& declare_json(Options& options, bool& json) {
  options.group("Output");
  return options.add("--json", json, as_flag, "Print the result as JSON on standard output");
}

int print(std::string_view text) {
  report::print_result(text);
  return 0;
}

std::string_view version() { return EBBTIDE_VERSION; }

}  // namespace ebbtide::cli
