#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// Every command and option. The parser, the help, the man page and the completions all read this.
namespace ebbtide::cli {

/// One bit each, so that an option can name a set of them.
enum CommandId : std::uint16_t {
  run = 1 << 0,
  drain = 1 << 1,
  count = 1 << 2,
  ready = 1 << 3,
  install = 1 << 4,
  rollout_wait = 1 << 5,
  machine_hook = 1 << 6,
  machine_hold = 1 << 7,
  machine_release = 1 << 8,
  machine_status = 1 << 9,
  manual = 1 << 10,
  completion = 1 << 11,
};

/// The commands whose options can also come from EBBTIDE_ variables.
inline constexpr unsigned with_variables = run | drain | count | ready;

struct Command {
  CommandId id;
  std::string_view name;  ///< One word or two.
  std::string_view operands;
  std::string_view summary;
  std::string_view description;
  std::string_view example;
};

struct Option {
  std::string_view group;
  unsigned commands;
  std::string_view name;
  /// What its value is called, or the choices between bars; empty for a flag. A final `...` means
  /// that it may be repeated.
  std::string_view value;
  std::string_view help;
  char letter = 0;

  bool is_flag() const { return value.empty(); }
  bool repeats() const { return value.ends_with("..."); }
  /// `EBBTIDE_MAX_DELAY`.
  std::string variable() const;
  /// The values that are worth offering or suggesting; none if it takes free text.
  std::vector<std::string> choices() const;
};

std::span<const Command> all_commands();
std::span<const Option> all_options();
std::vector<const Option*> options_of(CommandId command);

std::string_view version();

}  // namespace ebbtide::cli
