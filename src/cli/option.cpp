#include "ebbtide/cli/option.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "ebbtide/core/exit.hpp"
#include "ebbtide/core/suggest.hpp"
#include "ebbtide/core/text.hpp"

namespace ebbtide::cli {

void usage_error(const std::string& message) { throw Fatal(ExitCode::usage, message); }

Option::Option(std::string_view group, std::string_view synopsis, std::string_view help,
               const Syntax& syntax, bool repeats)
    : group_(group), help_(help), syntax_(syntax), repeats_(repeats) {
  if (!synopsis.starts_with("--")) short_name_ = cut(take_word(synopsis), ',').first;
  name_ = take_word(synopsis);
  placeholder_ = trim(synopsis);
}

Option& Option::default_is(std::string_view words) {
  default_words_ = words;
  return *this;
}

std::string Option::variable() const {
  auto words = to_upper(name_.substr(2));
  std::ranges::replace(words, '-', '_');
  return "EBBTIDE_" + words;
}

std::string Option::placeholder() const {
  if (placeholder_.empty()) return join(choices(), "|");
  return std::string{placeholder_} + (repeats_ ? "..." : "");
}

std::string Option::help() const {
  const auto fallback = default_words_ ? std::string{*default_words_} : show();
  return fallback.empty() ? std::string{help_} : fmt::format("{} ({})", help_, fallback);
}

Words Option::choices() const { return syntax_.choices != nullptr ? syntax_.choices() : Words{}; }

void Option::give(Origin origin, std::string text) {
  if (origin < origin_) return;
  if (origin > origin_ || !repeats_) texts_.clear();
  origin_ = origin;
  texts_.push_back(std::move(text));
}

void Option::unset() {
  origin_ = Origin::unset;
  texts_.clear();
}

Words Option::values() const {
  const auto separators =
      origin_ == Origin::variable ? syntax_.variable_separators : syntax_.flag_separators;
  if (!repeats_ || separators.empty()) return texts_;
  Words items;
  for (const auto& list : texts_) {
    const auto parts = split(list, separators);
    if (parts.empty()) return {};
    for (const auto part : parts) items.emplace_back(trim(part));
  }
  return items;
}

Words Option::printable_values() const {
  auto items = values();
  for (auto& item : items) item = redacted(item);
  return items;
}

Status Option::read() {
  if (origin_ == Origin::unset) return Done{};
  auto items = values();
  if (items.empty()) return Error{quote() + ": the list is empty; give a value"};
  if (syntax_.only_choices) {
    const auto known = choices();
    for (auto& item : items) {
      if (std::ranges::count(known, to_lower(item)) == 0) {
        return Error{fmt::format("{}: there is no such {}{}; choose from {}", quote(item),
                                 name_.substr(2), did_you_mean(item, known), join(known, ", "))};
      }
      item = to_lower(item);
    }
  }
  std::string failed;
  const auto stored = store(items, failed);
  if (!stored) return Error{quote(failed) + ": " + stored.error()};
  return Done{};
}

void Option::refuse(std::string_view why) const {
  usage_error(fmt::format("{}: {}", quote(), why));
}

std::string Option::redacted(const std::string& value) const {
  return syntax_.redact != nullptr ? syntax_.redact(value) : value;
}

std::string Option::quote(const std::string& value) const {
  if (origin_ == Origin::variable) return variable() + "=" + redacted(value);
  if (is_flag() && value == "true") return std::string{name_};
  return fmt::format("{} {}", name_, redacted(value));
}

}  // namespace ebbtide::cli
