#include "ebbtide/rollout/verdict.hpp"

#include "ebbtide/core/text.hpp"

namespace ebbtide::rollout {

using Grade = Verdict::Grade;

std::string_view to_string(Grade grade) {
  if (grade == Grade::clean) return "clean";
  return grade == Grade::unsure ? "unsure" : "lost";
}

std::optional<Verdict> parse_verdict(std::string_view message) {
  constexpr std::string_view marker = ": verdict ";
  const auto start = message.find(marker, message.find(" after "));
  if (start == std::string_view::npos) return std::nullopt;
  message.remove_prefix(start + marker.size());
  auto rest = message.substr(0, message.find_first_of(";\n"));
  const auto word = take_prefix(rest, rest.find_first_of(" ,"));
  for (const auto grade : {Grade::clean, Grade::unsure, Grade::lost}) {
    if (word != to_string(grade)) continue;
    Verdict verdict{grade};
    if (rest.starts_with(" (")) {
      const auto [doubts, after] = cut(rest.substr(2), ')');
      for (const auto doubt : split(doubts, ", ")) verdict.doubts.emplace_back(doubt);
      rest = after;
    }
    if (const auto words = split(rest, ", "); words.size() >= 3 && words[2] == "cut") {
      verdict.requests_cut = parse_integer<std::uint32_t>(words[0]).value_or(0);
    }
    return verdict;
  }
  return std::nullopt;
}

}  // namespace ebbtide::rollout
