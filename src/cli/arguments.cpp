#include "ebbtide/cli/arguments.hpp"

#include <algorithm>

// Each would link in more of the standard library, for features that are not used.
#define CLI11_HAS_FILESYSTEM 0
#define CLI11_HAS_CODECVT 0
#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "ebbtide/core/suggest.hpp"
#include "ebbtide/core/text.hpp"

namespace ebbtide::cli {
namespace {

using Words = std::vector<std::string>;

bool looks_like_option(const std::string& word) { return word.size() > 1 && word.front() == '-'; }

bool names(std::string_view word, const Option& option) {
  if (word.starts_with("--")) return cut(word.substr(2), '=').first == option.name;
  return option.letter != 0 && word.size() > 1 && word[0] == '-' && word[1] == option.letter;
}

[[noreturn]] void refuse_unknown(const Command& command, const std::string& word) {
  const auto typed = cut(word, '=').first;
  Words known;
  for (const auto* const option : options_of(command.id))
    known.push_back(fmt::format("--{}", option->name));
  Words elsewhere;
  for (const auto& other : all_commands()) {
    for (const auto* const option : options_of(other.id)) {
      if (names(typed, *option)) elsewhere.emplace_back(other.name);
    }
  }
  usage_error(fmt::format(
      "{} has no option {}{}; see `ebbtide {} --help`", command.name, typed,
      elsewhere.empty() ? did_you_mean(typed, known) : " (it is for " + join(elsewhere, ", ") + ")",
      command.name));
}

/// Leaves only the options and their values in `arguments`, and lists those options in `used`. It
/// also refuses a missing value, for which CLI11 would take the next option or the command.
Operands take_operands(const Command& command, Words& arguments, std::vector<const Option*>& used) {
  const auto options = options_of(command.id);
  Operands operands;
  Words flags;
  auto word = arguments.begin();
  for (; word != arguments.end() && *word != "--"; ++word) {
    if (!looks_like_option(*word)) {
      if (command.id == run) break;
      operands.words.push_back(*word);
      continue;
    }
    const auto found = std::find_if(options.begin(), options.end(),
                                    [&](const Option* option) { return names(*word, *option); });
    if (found == options.end()) refuse_unknown(command, *word);
    const Option& option = **found;
    if (std::count(used.begin(), used.end(), &option) == 0) used.push_back(&option);
    flags.push_back(*word);
    const bool is_long = word->starts_with("--");
    // kubectl's users write -n=shop.
    if (!is_long && word->find('=') == 2)
      flags.back().replace(0, 2, fmt::format("--{}", option.name));
    const bool attached = is_long ? contains(*word, "=") : word->size() > 2;
    if (!option.is_flag() && !attached && word + 1 != arguments.end() &&
        !word[1].starts_with("--")) {
      flags.push_back(*++word);
      if (!word->empty()) continue;
    } else if (attached ? word->find('=') + 1 != word->size() : option.is_flag()) {
      continue;
    }
    usage_error(fmt::format("--{0} has no value; write --{0} {1}", option.name, option.value));
  }
  if (word != arguments.end() && *word == "--") ++word;
  const bool takes_command = command.id == run || command.id == machine_hook;
  auto& rest = takes_command ? operands.command : operands.words;
  rest.insert(rest.end(), word, arguments.end());
  arguments = std::move(flags);
  return operands;
}

}  // namespace

Operands parse_arguments(const Command& command, Words arguments, Settings& settings) {
  std::vector<const Option*> used;
  auto operands = take_operands(command, arguments, used);
  // Building a parser is most of a wrapper's start-up, so it gets only the options in use.
  if (used.empty()) return operands;
  CLI::App parser;
  parser.set_help_flag();
  std::vector<CLI::Option*> parsed;
  for (const auto* const option : used) {
    auto name = fmt::format("--{}", option->name);
    if (option->letter != 0) name += fmt::format(",-{}", option->letter);
    parsed.push_back(
        (option->is_flag() ? parser.add_flag(name) : parser.add_option(name))->take_all());
  }
  try {
    std::reverse(arguments.begin(), arguments.end());
    parser.parse(arguments);
  } catch (const CLI::Error& error) {
    usage_error(fmt::format("{}; see `ebbtide {} --help`", error.what(), command.name));
  }
  for (std::size_t i = 0; i < used.size(); ++i) {
    settings.set({used[i], Origin::flag, parsed[i]->results()});
  }
  return operands;
}

}  // namespace ebbtide::cli
