#include "ebbtide/base/core/words.hpp"

#include "ebbtide/base/core/text.hpp"

namespace ebbtide {

namespace {

/// The shell's operator with which `text` begins, if it is one that scripts use.
std::string_view operator_at(std::string_view text) {
  for (const std::string_view candidate : {"&&", "||", "|", ">", "2>", "<"}) {
    if (text.starts_with(candidate)) return candidate;
  }
  return {};
}

Error needs_a_shell(std::string_view name) {
  return Error{"no shell runs it, so `" + std::string{name} +
               "` would be an ordinary argument; quote that, or use sh -c"};
}

}  // namespace

Result<CommandLine> split_words(std::string_view text) {
  CommandLine words;
  bool in_word = false;
  bool follows_semicolon = false;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == 0 && contains(blanks, {&c, 1})) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) {
      if (follows_semicolon) return needs_a_shell(";");
      if (const auto name = operator_at(text.substr(i)); !name.empty()) return needs_a_shell(name);
      words.emplace_back();
    }
    follows_semicolon = quote == 0 && c == ';';
    if (quote == 0 && (c == '\'' || c == '"')) {
      quote = c;
    } else if (quote != 0 && c == quote) {
      quote = 0;
    } else if (c == '\\' && quote != '\'') {
      if (i + 1 == text.size()) return Error{"it ends in a backslash; remove or double it"};
      const bool escapes = quote == 0 || contains("\"\\$`", text.substr(i + 1, 1));
      words.back() += escapes ? text[++i] : c;
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) return Error{std::string{"a quote is left open; close it with "} + quote};
  if (words.empty() || words.front().empty()) return Error{"it names no program; give one"};
  return words;
}

}  // namespace ebbtide
