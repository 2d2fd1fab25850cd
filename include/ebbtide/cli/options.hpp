#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <ranges>
#include <type_traits>

#include "ebbtide/cli/parsers.hpp"
#include "ebbtide/stop/plan/settings.hpp"

namespace ebbtide::cli {

[[noreturn]] void usage_error(const std::string& message);

/// One declared option, and the text that it has been given so far.
struct Option {
  /// Describes a default that is worked out later. The help shows this in place of the field's
  /// initial value, or nothing if `words` is empty.
  Option& default_is(std::string_view words) { return set(default_words, words); }
  /// Puts it on the short screen of --help. A command that marks none shows all of its options.
  Option& common() { return set(is_common, true); }
  /// Keeps it out of every help and of the completions, for what only a program writes.
  Option& hidden() { return set(is_hidden, true); }
  Option& without_variable() { return set(has_variable, false); }
  /// The options that are given the same `topic` exclude each other. A flag beats a variable, which
  /// CLI11's `excludes` cannot express, and two from the same origin are a usage error.
  Option& decides(std::string_view topic) { return set(rivalry, topic); }
  /// Lets it be given beside another option of its topic that combines too, from the same origin.
  Option& combines() { return set(is_combinable, true); }

  /// `EBBTIDE_MAX_DELAY`.
  std::string variable() const;
  /// `TIME`, `PORT...` or `text|json`. It is empty for a flag.
  std::string placeholder() const;
  /// The help text, with the default in parentheses. It may have several lines.
  std::string help() const;
  Words choices() const { return syntax.choices != nullptr ? syntax.choices() : Words{}; }
  bool is_flag() const { return value_name.empty() && syntax.choices == nullptr; }
  /// The values in `texts`, with lists split.
  Words values() const;
  std::string redacted(const std::string& value) const;
  /// `--sleep 5s` or `EBBTIDE_SLEEP=5s`, with secrets removed.
  std::string quote(const std::string& value) const;

  std::string_view group;
  std::string_view short_name;
  std::string_view name;
  std::string_view value_name;
  std::string_view meaning;
  std::optional<std::string_view> default_words;
  std::string_view rivalry;
  Syntax syntax;
  bool repeats = false;
  bool is_combinable = false;
  bool is_common = false;
  bool is_hidden = false;
  bool has_variable = true;

  /// Parses the values into the field, which stays as it was if one of them is bad.
  std::function<Status(const Option&, const Words&)> store;
  /// The field's present values as text; none if the parser cannot show them.
  std::function<Words()> show;

  Origin origin = Origin::unset;
  Words texts;                            ///< As they were typed.
  std::vector<std::ptrdiff_t> positions;  ///< Where each of a flag's texts stood on the line.

 private:
  Option& set(auto& member, auto value) {
    member = value;
    return *this;
  }
};

/// The options of one command. A declaration binds an option to a field:
///
///     options.group("Count");
///     options.add("--interval TIME", settings.interval, as_period, "The time between counts");
///
/// The field's initial value is the default. Parsing, variables, the help, the man page,
/// completions, --dry-run and the tables of docs/options.md all follow from that line.
class Options {
 public:
  /// Sets the help's heading for the options that are added next.
  void group(std::string_view heading) { group_ = heading; }

  /// `synopsis` is written as in the help: `--json`, `--sleep TIME` or `-n, --namespace NAME`.
  /// `field` is a T, an optional T, or a vector of T if the option may be repeated, and must
  /// outlive this object. A line of `help` has room for 50 characters, default included.
  template <typename Field, typename T>
  Option& add(std::string_view synopsis, Field& field, const Parser<T>& parser,
              std::string_view help) {
    constexpr bool is_list = std::is_same_v<Field, std::vector<T>>;
    Option& option = declare(synopsis, help, parser.syntax, is_list);
    option.store = [&field, parse = parser.parse](const Option& self, const Words& values) {
      Field parsed{};
      for (const auto& value : values) {
        auto result = parse(value);
        if (!result) return Status{result.failure().with_context(self.quote(value))};
        if constexpr (is_list) {
          parsed.push_back(std::move(*result));
        } else {
          parsed = std::move(*result);
        }
      }
      field = std::move(parsed);
      return Status{Done{}};
    };
    option.show = [&field, show = parser.show] {
      if (show == nullptr) return Words{};
      if constexpr (is_list) {
        return texts_of(field, show);
      } else {
        const std::optional<T> value = field;
        return value ? Words{show(*value)} : Words{};
      }
    };
    return option;
  }

  std::deque<Option>& all() { return options_; }
  const std::deque<Option>& all() const { return options_; }
  auto listed() const { return options_ | std::views::filter(std::not_fn(&Option::is_hidden)); }

  /// Parses the given texts into their fields. If some are bad, it still reads all the good ones,
  /// forgets the bad ones, and returns the first error.
  Status read();

 private:
  Option& declare(std::string_view synopsis, std::string_view help, const Syntax& syntax,
                  bool repeats);
  Status read(Option& option) const;

  std::string_view group_;
  std::deque<Option> options_;
};

}  // namespace ebbtide::cli
