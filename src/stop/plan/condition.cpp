#include "ebbtide/stop/plan/condition.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "ebbtide/base/core/text.hpp"
#include "ebbtide/stop/plan/comparable.hpp"

namespace ebbtide {
namespace {

using Kind = Condition::Kind;

/// In the order of the kinds.
constexpr auto names = std::to_array<std::string_view>(
    {"value", "contains", "lacks", "empty", "http", "exit", "closed"});

Result<Condition> with_number(Kind kind, std::string_view text, int least, int most) {
  const auto number = parse_integer<int>(text);
  if (number < least || number > most) {
    return Error{fmt::format("write a number from {} to {} after the colon", least, most)};
  }
  return Condition{.kind = kind, .number = *number};
}

/// Whether it has `$NAME`, `${NAME}` or `$(NAME)` in it.
bool names_a_variable(std::string_view text) {
  constexpr std::string_view starts = "({_abcdefghijklmnopqrstuvwxyz";
  while (contains(text, "$")) {
    text = cut(text, '$').second;
    if (text.find_first_of(starts) == 0) return true;
  }
  return false;
}

Result<Condition> with_text(Kind kind, std::string_view text) {
  const auto plain = comparable(text);
  if (plain.empty()) return Error{"write a text after the colon"};
  // Every page lacks a text with one of these mistakes, so the wait would end at once.
  if (kind == Kind::lacks && names_a_variable(plain)) {
    return Error{
        "its variable was not expanded; in a pod, set EBBTIDE_UNTIL in env:, with $(NAME) for a "
        "variable above it. If the $ is meant, give only the text after it"};
  }
  if (kind == Kind::lacks && (contains(plain, "lacks:") || contains(plain, "contains:"))) {
    return Error{"it has a second condition in it; give each its own --until, or its own line"};
  }
  return Condition{kind, std::string{text}};
}

}  // namespace

Result<Condition> parse_condition(std::string_view text) {
  const auto [head, tail] = cut(text, ':');
  const auto index =
      static_cast<std::size_t>(std::ranges::find(names, comparable(head)) - names.begin());
  const auto argument = trim(tail);
  if (index == names.size()) {
    return Error{
        "not a condition; write value:TEXT, contains:TEXT, lacks:TEXT, empty, http:CODE, exit:CODE "
        "or closed:PORT"};
  }
  const auto kind = static_cast<Kind>(index);
  if (kind == Kind::http) return with_number(kind, argument, 200, 599);
  if (kind == Kind::exit) return with_number(kind, argument, 0, 255);
  if (kind == Kind::closed) return with_number(kind, argument, 1, 65535);
  if (kind != Kind::empty) return with_text(kind, argument);
  if (!argument.empty()) return Error{"write empty with nothing after it"};
  return Condition{};
}

std::string to_string(const Condition& condition) {
  const auto name = names.at(static_cast<std::size_t>(condition.kind));
  if (condition.kind == Kind::empty) return std::string{name};
  if (condition.text.empty()) return fmt::format("{}:{}", name, condition.number);
  return fmt::format("{}:{}", name, condition.text);
}

std::string to_string(const std::vector<Condition>& conditions) {
  return join(texts_of(conditions, [](const Condition& each) { return to_string(each); }), " and ");
}

}  // namespace ebbtide
