// The commands that only print documentation.

#include "ebbtide/cli/command.hpp"
#include "ebbtide/cli/completion.hpp"
#include "ebbtide/cli/help.hpp"

namespace ebbtide::cli {
namespace {

class ManualCommand final : public Command {
 public:
  explicit ManualCommand(Options& /*options*/) {}

  int execute(const Operands& /*operands*/, report::Log& /*log*/) override {
    report::print_result(man_page());
    return 0;
  }
};

class CompletionCommand final : public Command {
 public:
  explicit CompletionCommand(Options& /*options*/) {}

  int execute(const Operands& operands, report::Log& /*log*/) override {
    report::print_result(completion_script(operands.words.front()));
    return 0;
  }
};

constexpr auto help_table = std::to_array<CommandInfo>({
    {.name = "manual",
     .summary = "Print the man page",
     .description = "Prints the man page, in roff.",
     .example = "ebbtide manual | man -l -",
     .create = create<ManualCommand>,
     .logs = false},
    {.name = "completion",
     .operands = "bash|zsh|fish",
     .summary = "Print a shell's completions",
     .description = "Prints the script that completes commands, options and their values.",
     .example = "source <(ebbtide completion bash)",
     .create = create<CompletionCommand>,
     .logs = false},
});

}  // namespace

std::span<const CommandInfo> help_commands() { return help_table; }

}  // namespace ebbtide::cli
