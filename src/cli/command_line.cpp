#include "ebbtide/cli/command_line.hpp"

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

bool looks_like_option(const std::string& word) { return word.size() > 1 && word.front() == '-'; }

std::string describe_unknown_option(const Invocation& call, const std::string& word) {
  const auto typed = cut(word, '=').first;
  Words known;
  for (const auto& option : call.options.all()) known.emplace_back(option->name());
  Words elsewhere;
  for (const auto* const command : all_commands()) {
    const Invocation other{*command};
    for (const auto& option : other.options.all()) {
      if (option->name() == typed || option->short_name() == typed.substr(0, 2)) {
        elsewhere.emplace_back(command->name);
      }
    }
  }
  return fmt::format("{0} has no option {1}{2}; see `ebbtide {0} --help`", call.info.name, typed,
                     elsewhere.empty() ? did_you_mean(typed, known)
                                       : " (it is for " + join(elsewhere, ", ") + ")");
}

[[noreturn]] void refuse_command(const Words& words) {
  Words firsts;
  Words seconds;
  for (const auto* const command : all_commands()) {
    const auto [first, second] = cut(command->name, ' ');
    firsts.emplace_back(first);
    if (first == words[0]) seconds.emplace_back(second);
  }
  if (seconds.empty()) {
    usage_error(fmt::format("{} is not a command{}; see `ebbtide --help`", words[0],
                            did_you_mean(words[0], firsts)));
  }
  const auto second = words.size() > 1 && !words[1].starts_with('-') ? words[1] : "";
  usage_error(fmt::format(
      "{} needs a command{}; choose from {}", words[0],
      second.empty() ? "" : ", and " + second + " is none" + did_you_mean(second, seconds),
      join(seconds, ", ")));
}

/// Runs CLI11 over the words before the first `--`.
class LineParser {
 public:
  explicit LineParser(const Words& words)
      : words_(words), dashes_(std::ranges::find(words, "--") - words.begin()) {
    // Subcommands inherit these. Unknown words are kept, for messages that are better than CLI11's.
    root_.set_help_flag();
    root_.allow_extras()->prefix_command()->require_subcommand(0, 1);
    // Setting up CLI11 is most of a wrapper's start-up, so it learns only what the line may name.
    CLI::App* family = nullptr;
    for (const auto* const command : all_commands()) {
      const auto [first, second] = cut(command->name, ' ');
      if (first != words.front()) continue;
      if (family == nullptr) family = root_.add_subcommand(std::string{first});
      auto* const app = second.empty() ? family : family->add_subcommand(std::string{second});
      app->preparse_callback([this, app, command](std::size_t) { choose(*app, *command); });
    }
  }

  std::unique_ptr<Invocation> parse() {
    // CLI11 takes words from the back. The `--` is there even if the user wrote none, so that an
    // option at the end of the line takes it as its value, and `record` reports that.
    unparsed_ = {"--"};
    unparsed_.insert(unparsed_.end(), words_.rend() - dashes_, words_.rend());
    try {
      root_.parse(unparsed_);
    } catch (const CLI::Error& error) {
      usage_error(fmt::format("{}; see `ebbtide --help`", error.what()));
    }
    if (call_) take_operands();
    return std::move(call_);
  }

 private:
  void choose(CLI::App& app, const CommandInfo& command) {
    // CLI11 also finds a subcommand after an unknown option, as in `machine -x hold`.
    if (parsed_count() != std::ssize(split(command.name, " "))) refuse_command(words_);
    chosen_ = &app;
    call_ = std::make_unique<Invocation>(command);
    app.prefix_command(command.operand_ends_options());
    for (const auto& option : call_->options.all()) {
      if (may_be_named(*option)) declare(app, *option);
    }
  }

  bool may_be_named(const Option& option) const {
    return std::any_of(words_.begin(), words_.begin() + dashes_, [&](const std::string& word) {
      if (word.starts_with("--")) return word.starts_with(option.name());
      return !option.short_name().empty() && looks_like_option(word);
    });
  }

  void declare(CLI::App& app, Option& option) {
    std::string names{option.name()};
    if (const auto letter = option.short_name(); !letter.empty()) {
      names.append(",").append(letter);
      // kubectl's users write -n=shop, where CLI11 would keep the = in the value.
      for (auto& word : unparsed_) {
        if (word.starts_with(letter) && word.find('=') == 2) word.replace(0, 2, option.name());
      }
    }
    auto* const declared = option.is_flag() ? app.add_flag(names) : app.add_option(names);
    declared->take_all()->trigger_on_parse()->each(
        [this, &option](const std::string& value) { record(option, value); });
  }

  /// Called when CLI11 has just taken `value` from the line. CLI11 takes any next word for a value,
  /// even another option, and even after `--delay=`.
  void record(Option& option, const std::string& value) {
    const auto last = parsed_count() - 1;
    const std::string_view word = last < dashes_ ? std::string_view{words_[last]} : "--";
    bool missing = word.starts_with('-') && word.find('=') == word.size() - 1;
    if (!option.is_flag() && word == value) {
      missing = value.empty() || value.starts_with("--") || words_[last - 1].ends_with('=');
    }
    if (!missing) return option.give(Origin::flag, value);
    note(fmt::format("{0} has no value; write {0} {1}", option.name(), option.placeholder()));
  }

  void take_operands() {
    auto leftovers = chosen_->remaining();
    std::erase(leftovers, "--");
    const CommandInfo& info = call_->info;
    auto rest = words_.begin() + std::min(dashes_ + 1, std::ssize(words_));
    if (info.operand_ends_options() && !leftovers.empty() && !looks_like_option(leftovers[0])) {
      rest = words_.begin() + dashes_ - std::ssize(leftovers);
      leftovers.clear();
    }
    for (auto& word : leftovers) {
      if (!looks_like_option(word)) {
        call_->operands.words.push_back(std::move(word));
      } else if (call_->mistake.empty()) {
        note(describe_unknown_option(*call_, word));
      }
    }
    // CLI11 reads `++` as the end of a subcommand, and would drop the words after it.
    if (root_.remaining_size(true) > chosen_->remaining_size()) note("++ is not an option");
    auto& operands = info.takes_command() ? call_->operands.command : call_->operands.words;
    operands.insert(operands.end(), rest, words_.end());
  }

  std::ptrdiff_t parsed_count() const { return dashes_ + 1 - std::ssize(unparsed_); }

  void note(std::string mistake) {
    if (call_->mistake.empty()) call_->mistake = std::move(mistake);
  }

  const Words& words_;
  std::ptrdiff_t dashes_;  ///< The index of the first `--`, or the number of words.
  Words unparsed_;
  CLI::App root_;
  CLI::App* chosen_ = nullptr;
  std::unique_ptr<Invocation> call_;
};

}  // namespace

std::unique_ptr<Invocation> parse_command_line(const Words& words) {
  if (words.empty()) usage_error("a command is missing; see `ebbtide --help`");
  if (auto call = LineParser{words}.parse()) return call;
  const bool is_family = std::ranges::any_of(all_commands(), [&](const CommandInfo* command) {
    return cut(command->name, ' ').first == words[0];
  });
  if (is_family && words.size() > 1 && (words[1] == "--help" || words[1] == "-h")) return nullptr;
  refuse_command(words);
}

}  // namespace ebbtide::cli
