#include "ebbtide/cli/command_line.hpp"

#include <algorithm>

// Each would link in more of the standard library, for features that are not used.
#define CLI11_HAS_FILESYSTEM 0
#define CLI11_HAS_CODECVT 0
#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "ebbtide/base/core/suggest.hpp"
#include "ebbtide/base/core/text.hpp"

namespace ebbtide::cli {
namespace {

bool looks_like_option(const std::string& word) { return word.size() > 1 && word.front() == '-'; }

std::string describe_unknown_option(const Invocation& call, const std::string& word) {
  const auto typed = cut(word, '=').first;
  Words known;
  for (const auto& option : call.options.listed()) known.emplace_back(option.name);
  Words elsewhere;
  for (const auto* const command : all_commands()) {
    const Invocation other{*command};
    for (const auto& option : other.options.all()) {
      const bool is_it = option.name == typed || option.short_name == typed.substr(0, 2);
      if (is_it) elsewhere.emplace_back(command->name);
    }
  }
  const auto hint =
      elsewhere.empty() ? did_you_mean(typed, known) : " (it is for " + join(elsewhere, ", ") + ")";
  // It may be a client's -pPASSWORD, from a command whose quotes were forgotten.
  const bool may_be_secret = !typed.starts_with("--") && did_you_mean(typed, known).empty();
  return fmt::format("{0} has no option {1}{2}; see `ebbtide {0} --help-all`", call.info.name,
                     may_be_secret ? typed.substr(0, 2) : typed, hint);
}

/// Removes the command's name from the start of `words`. Returns null for `machine --help`.
const CommandInfo* take_command(Words& words) {
  if (words.empty()) usage_error("a command is missing; see `ebbtide --help`");
  const auto next = words.size() > 1 ? words[1] : "";
  Words firsts;
  Words seconds;
  for (const auto* const command : all_commands()) {
    const auto [first, second] = cut(command->name, ' ');
    firsts.emplace_back(first);
    if (first != words[0]) continue;
    seconds.emplace_back(second);
    if (!second.empty() && second != next) continue;
    words.erase(words.begin(), words.begin() + (second.empty() ? 1 : 2));
    return command;
  }
  if (seconds.empty()) {
    usage_error(fmt::format("{} is not a command{}; see `ebbtide --help`", words[0],
                            did_you_mean(words[0], firsts)));
  }
  if (next == "-h" || next == "--help" || next == "--help-all") return nullptr;
  const bool is_name = !next.empty() && !next.starts_with('-');
  usage_error(fmt::format("{} needs a command{}; choose from {}", words[0],
                          is_name ? ", and " + next + " is none" + did_you_mean(next, seconds) : "",
                          join(seconds, ", ")));
}

/// Runs CLI11 over the words between the command's name and the first `--`.
class LineParser {
 public:
  LineParser(Invocation& call, const Words& words)
      : call_(call), words_(words), dashes_(std::ranges::find(words, "--") - words.begin()) {
    // CLI11 takes words from the back. The `--` is there even if the user wrote none, so that an
    // option at the end of the line takes it as its value, and `record` reports that.
    unparsed_.insert(unparsed_.end(), words_.rend() - dashes_, words_.rend());
    // Unknown words are kept, for messages that are better than CLI11's.
    app_.set_help_flag();
    app_.allow_extras()->prefix_command(call.info.operand_ends_options());
    for (auto& option : call.options.all()) {
      // Declaring every option to CLI11 would be most of a wrapper's start-up.
      const auto names_it = [&](const std::string& word) { return word.starts_with(option.name); };
      const bool has_letter = !option.short_name.empty() && dashes_ > 0;
      if (has_letter || std::ranges::any_of(unparsed_, names_it)) declare(option);
    }
  }

  void parse() {
    try {
      app_.parse(unparsed_);
    } catch (const CLI::Error& error) {
      note(error.what());
    }
    take_operands();
  }

 private:
  void declare(Option& option) {
    std::string names{option.name};
    if (option.syntax.takes_anything) std::ranges::replace(unparsed_, names + "=", names + "= ");
    if (const auto letter = option.short_name; !letter.empty()) {
      names.append(",").append(letter);
      // kubectl's users write -n=shop, where CLI11 would keep the = in the value.
      for (auto& word : unparsed_) {
        if (word.starts_with(letter) && word.find('=') == 2) word.replace(0, 2, option.name);
      }
    }
    auto* const declared = option.is_flag() ? app_.add_flag(names) : app_.add_option(names);
    declared->take_all()->trigger_on_parse()->each(
        [this, &option](const std::string& value) { record(option, value); });
  }

  /// Called when CLI11 has just taken `value` from the line. CLI11 takes any next word for a value,
  /// even another option, and even after `--sleep=`.
  void record(Option& option, const std::string& value) {
    const auto last = dashes_ - std::ssize(unparsed_);
    const std::string_view word = last < dashes_ ? std::string_view{words_[last]} : "--";
    bool missing = word.starts_with('-') && word.find('=') == word.size() - 1;
    if (!option.is_flag() && word == value) {
      missing = value.empty() || value.starts_with("--") || words_[last - 1].ends_with('=');
    }
    if (missing && !option.syntax.takes_anything) {
      note(fmt::format("{0} has no value; write {0} {1}", option.name, option.placeholder()));
      // The word may be an option that a mistyped hook still needs, such as --sleep.
      if (word == value && value.size() > 2 && value.starts_with("--")) unparsed_.push_back(value);
      return;
    }
    option.origin = Origin::flag;
    option.texts.push_back(value);
    option.positions.push_back(last);
  }

  void take_operands() {
    auto leftovers = app_.remaining();
    std::erase(leftovers, "--");
    const CommandInfo& info = call_.info;
    auto rest = words_.begin() + std::min(dashes_ + 1, std::ssize(words_));
    if (info.operand_ends_options() && !leftovers.empty() && !looks_like_option(leftovers[0])) {
      rest = words_.begin() + dashes_ - std::ssize(leftovers);
      leftovers.clear();
    }
    for (auto& word : leftovers) {
      if (!looks_like_option(word)) {
        call_.operands.words.push_back(std::move(word));
      } else if (call_.parsed) {
        note(describe_unknown_option(call_, word));
      }
    }
    auto& operands = info.takes_command() ? call_.operands.command : call_.operands.words;
    operands.insert(operands.end(), rest, words_.end());
  }

  void note(std::string mistake) {
    if (call_.parsed) call_.parsed = Error{std::move(mistake)};
  }

  Invocation& call_;
  const Words& words_;
  std::ptrdiff_t dashes_;  ///< The index of the first `--`, or the number of words.
  Words unparsed_{"--"};
  CLI::App app_;
};

}  // namespace

std::unique_ptr<Invocation> parse_command_line(Words words) {
  const auto* const command = take_command(words);
  if (command == nullptr) return nullptr;
  auto call = std::make_unique<Invocation>(*command);
  LineParser{*call, words}.parse();
  return call;
}

}  // namespace ebbtide::cli
