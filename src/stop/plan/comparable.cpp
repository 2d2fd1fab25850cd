#include "ebbtide/stop/plan/comparable.hpp"

#include <array>

#include "ebbtide/base/core/text.hpp"

namespace ebbtide {
namespace {

/// The no-break space, its narrow form, the space of no width, and the byte order mark.
constexpr auto unseen = std::to_array<std::string_view>({"\u00a0", "\u202f", "\u200b", "\ufeff"});

/// The length of the blank at the start of `text`, or 0.
std::size_t blank_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text.front());
  if (first < 0x80) return first <= ' ' && contains(blanks, text.substr(0, 1)) ? 1 : 0;
  for (const auto blank : unseen) {
    if (text.starts_with(blank)) return blank.size();
  }
  return 0;
}

bool is_separator(char c) { return contains(R"(:,="[]{})", {&c, 1}); }

}  // namespace

std::string comparable(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  bool follows_blank = false;
  while (!text.empty()) {
    if (const auto length = blank_length(text)) {
      text.remove_prefix(length);
      follows_blank = !result.empty();
      continue;
    }
    const char next = text.front();
    if (follows_blank && !is_separator(result.back()) && !is_separator(next)) result += ' ';
    result += next;
    text.remove_prefix(1);
    follows_blank = false;
  }
  return to_lower(result);
}

}  // namespace ebbtide
