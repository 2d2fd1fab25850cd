#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "ebbtide/core/escape.hpp"
#include "ebbtide/core/result.hpp"
#include "ebbtide/core/time.hpp"
#include "ebbtide/core/words.hpp"

/// The kinds of value that options take: how each is read, shown and completed.
namespace ebbtide::cli {

/// The part of a Parser that does not depend on the value's type.
struct Syntax {
  /// Removes what may be secret from a value before it is printed. Null if nothing is secret.
  std::string (*redact)(std::string_view) = nullptr;
  /// The values that completion offers.
  std::vector<std::string> (*choices)() = nullptr;
  /// Whether any value outside `choices` is an error.
  bool only_choices = false;
  /// For an option that may be repeated: the characters that separate a list in a flag's value,
  /// and in a variable's.
  std::string_view flag_separators = ", \n";
  std::string_view variable_separators = ", \n";
  /// Whether even an empty value, or one that looks like an option, is accepted.
  bool takes_anything = false;
};

template <typename T>
struct Parser {
  /// The error says what is wrong and how to write it. The caller adds the option and the value.
  Result<T> (*parse)(std::string_view) = nullptr;
  /// Writes a value as a user would. With it, the help and --dry-run show the option's default.
  std::string (*show)(const T&) = nullptr;
  Syntax syntax;
};

/// One row of an enum's name table.
template <typename T>
struct Named {
  std::string_view name;
  T value;
};

template <const auto& table>
std::vector<std::string> names_in() {
  std::vector<std::string> names;
  names.reserve(table.size());
  for (const auto& row : table) names.emplace_back(row.name);
  return names;
}

/// Makes the parser for an array of Named values.
template <const auto& table>
constexpr auto one_of() {
  using T = decltype(table.front().value);
  return Parser<T>{.parse = [](std::string_view name) -> Result<T> {
                     for (const auto& row : table) {
                       if (row.name == name) return row.value;
                     }
                     return Error{"there is no such value"};
                   },
                   .show =
                       [](const T& value) {
                         for (const auto& row : table) {
                           if (row.value == value) return std::string{row.name};
                         }
                         return std::string{};
                       },
                   .syntax = {.choices = names_in<table>, .only_choices = true}};
}

Result<std::string> parse_text(std::string_view text);
std::string show_text(const std::string& text);
/// Reads `true`, `yes`, `on` and `1`, and their opposites.
Result<bool> parse_boolean(std::string_view text);
/// Reads a duration of at least 1ms.
Result<Duration> parse_period(std::string_view text);
std::string show_duration(const Duration& duration);
/// Keeps only the program's name, since its arguments may hold a password.
std::string redact_arguments(std::string_view command);

/// For a flag, which takes no value unless it is written as `--flag=false`.
inline constexpr Parser<bool> as_flag{parse_boolean};
inline constexpr Parser<std::string> as_text{parse_text, show_text};
inline constexpr Parser<Duration> as_time{parse_duration, show_duration};
inline constexpr Parser<Duration> as_period{parse_period, show_duration};
inline constexpr Parser<CommandLine> as_program{split_words, nullptr, {.redact = redact_arguments}};

}  // namespace ebbtide::cli
