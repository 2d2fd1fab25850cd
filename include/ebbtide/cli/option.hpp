#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "ebbtide/cli/parsers.hpp"

namespace ebbtide::cli {

using Words = std::vector<std::string>;

/// Where an option's value came from, in rising order of precedence.
enum class Origin { unset, preset, variable, flag };

/// Throws Fatal with the exit code for a usage error.
[[noreturn]] void usage_error(const std::string& message);

/// One declared option, and the text that it has been given so far.
class Option {
 public:
  /// `synopsis` is written as in the help: `--json`, `--delay TIME` or `-n, --namespace NAME`.
  Option(std::string_view group, std::string_view synopsis, std::string_view help,
         const Syntax& syntax, bool repeats);
  Option(const Option&) = delete;
  Option& operator=(const Option&) = delete;
  virtual ~Option() = default;

  /// Describes a default that is worked out later. The help shows this in place of the field's
  /// initial value, or nothing if `words` is empty.
  Option& default_is(std::string_view words);

  std::string_view group() const { return group_; }
  /// With its dashes: `--max-delay`.
  std::string_view name() const { return name_; }
  /// `-n`, or empty.
  std::string_view short_name() const { return short_name_; }
  /// `EBBTIDE_MAX_DELAY`.
  std::string variable() const;
  /// `TIME`, `PORT...` or `text|json`. It is empty for a flag.
  std::string placeholder() const;
  /// The help text, with the default in parentheses. It may have several lines.
  std::string help() const;
  /// The values that completion offers.
  Words choices() const;
  bool is_flag() const { return placeholder_.empty() && !syntax_.only_choices; }
  bool repeats() const { return repeats_; }

  /// Records a value. It replaces those of a lower origin, and is ignored after a higher one.
  void give(Origin origin, std::string text);
  /// Forgets the recorded values.
  void unset();
  Origin origin() const { return origin_; }
  /// The recorded values, as they were typed.
  const Words& texts() const { return texts_; }
  /// The values that apply, with lists split and secrets removed.
  Words printable_values() const;

  /// Parses the recorded values into the field. On an error the field keeps its value.
  Status read();
  /// `--delay 5s` or `EBBTIDE_DELAY=5s`, with secrets removed.
  std::string quote() const { return quote(texts_.back()); }
  /// Throws a usage error that quotes the option and its value.
  [[noreturn]] void refuse(std::string_view why) const;

  virtual const void* field() const = 0;
  /// The field's present value as text; empty if it has none, or the parser cannot show it.
  virtual std::string show() const = 0;

 protected:
  /// Parses `values` into the field. On an error, `failed` is the value that caused it.
  virtual Status store(const Words& values, std::string& failed) = 0;

 private:
  Words values() const;
  std::string redacted(const std::string& value) const;
  std::string quote(const std::string& value) const;

  std::string_view group_;
  std::string_view name_;
  std::string_view short_name_;
  std::string_view placeholder_;
  std::string_view help_;
  std::optional<std::string_view> default_words_;
  Syntax syntax_;
  bool repeats_;
  Origin origin_ = Origin::unset;
  Words texts_;
};

/// An option with its field, which is a T, an optional T, or a vector of T if it may be repeated.
template <typename Field, typename T>
class BoundOption final : public Option {
  static constexpr bool is_list = std::is_same_v<Field, std::vector<T>>;
  static constexpr bool is_optional = std::is_same_v<Field, std::optional<T>>;
  static_assert(is_list || is_optional || std::is_same_v<Field, T>,
                "the parser does not produce this field's type");

 public:
  BoundOption(std::string_view heading, std::string_view synopsis, Field& target,
              const Parser<T>& parser, std::string_view text)
      : Option(heading, synopsis, text, parser.syntax, is_list),
        field_(target),
        parse_(parser.parse),
        show_(parser.show) {}

  const void* field() const override { return &field_; }

  std::string show() const override {
    if (show_ == nullptr) return {};
    if constexpr (is_list) {
      std::string text;
      for (const auto& item : field_) text.append(text.empty() ? "" : ", ").append(show_(item));
      return text;
    } else if constexpr (is_optional) {
      return field_ ? show_(*field_) : std::string{};
    } else {
      return show_(field_);
    }
  }

 private:
  Status store(const Words& given, std::string& failed) override {
    Field parsed{};
    for (const auto& value : given) {
      auto result = parse_(value);
      if (!result) {
        failed = value;
        return Error{result.error()};
      }
      if constexpr (is_list) {
        parsed.push_back(std::move(*result));
      } else {
        parsed = std::move(*result);
      }
    }
    field_ = std::move(parsed);
    return Done{};
  }

  Field& field_;
  Result<T> (*parse_)(std::string_view);
  std::string (*show_)(const T&);
};

}  // namespace ebbtide::cli
