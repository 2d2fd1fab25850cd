#include "ebbtide/cli/options.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "ebbtide/base/core/exit.hpp"
#include "ebbtide/base/core/text.hpp"

namespace ebbtide::cli {

void usage_error(const std::string& message) { throw Fatal(ExitCode::usage, message); }

std::string Option::variable() const {
  auto words = to_upper(name.substr(2));
  std::ranges::replace(words, '-', '_');
  return "EBBTIDE_" + words;
}

std::string Option::placeholder() const {
  if (value_name.empty()) return join(choices(), "|");
  return std::string{value_name} + (repeats ? "..." : "");
}

std::string Option::help() const {
  const auto fallback = default_words ? std::string{*default_words} : join(show(), ", ");
  return fallback.empty() ? std::string{meaning} : fmt::format("{} ({})", meaning, fallback);
}

Words Option::values() const {
  if (!repeats) return {texts.back()};
  if (syntax.spans_lines || (syntax.separators.empty() && origin != Origin::variable)) return texts;
  Words items;
  for (const auto& list : texts) {
    const auto parts = split(list, syntax.separators.empty() ? "\n" : syntax.separators);
    if (parts.empty()) return {};
    for (const auto part : parts) items.emplace_back(trim(part));
  }
  return items;
}

std::string Option::redacted(const std::string& value) const {
  return syntax.redact != nullptr ? syntax.redact(value) : value;
}

std::string Option::quote(const std::string& value) const {
  if (origin == Origin::variable) return variable() + "=" + redacted(value);
  if (is_flag() && value == "true") return std::string{name};
  return fmt::format("{} {}", name, redacted(value));
}

Option& Options::declare(std::string_view synopsis, std::string_view help, const Syntax& syntax,
                         bool repeats) {
  Option& option = options_.emplace_back(
      Option{.group = group_, .meaning = help, .syntax = syntax, .repeats = repeats});
  if (!synopsis.starts_with("--")) option.short_name = cut(take_word(synopsis), ',').first;
  option.name = take_word(synopsis);
  option.value_name = trim(synopsis);
  return option;
}

Status Options::read() {
  Status first = Done{};
  for (auto& option : options_) {
    if (option.origin == Origin::unset) continue;
    auto status = read(option);
    if (!status) option.origin = Origin::unset;
    if (first) first = std::move(status);
  }
  return first;
}

Status Options::read(Option& option) const {
  const auto quote = [](const Option& given) { return given.quote(given.texts.back()); };
  for (const auto& rival : options_) {
    if (option.rivalry.empty() || rival.rivalry != option.rivalry || &rival == &option) continue;
    if (rival.origin == option.origin) {
      if (option.is_combinable && rival.is_combinable) continue;
      return Error{quote(option) + " and " + quote(rival) + " exclude each other; give only one"};
    }
    if (rival.origin < option.origin) continue;
    option.origin = Origin::unset;
    return Done{};
  }
  const auto values = option.values();
  if (values.empty()) return Error{quote(option) + ": the list is empty; give a value"};
  return option.store(option, values);
}

}  // namespace ebbtide::cli
