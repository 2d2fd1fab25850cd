#include "ebbtide/core/verdict.hpp"

#include <algorithm>
#include <array>

namespace ebbtide {

std::string_view to_string(Doubt doubt) {
  constexpr std::array names{"still_arriving", "sparse_traffic",  "traffic_unseen",
                             "cut_short",      "count_unknown",   "connections_left",
                             "no_lull",        "backend_overdue", "requests_cut"};
  return names.at(static_cast<std::size_t>(doubt));
}

void Verdict::add(Doubt doubt) {
  if (std::ranges::find(doubts, doubt) == doubts.end()) doubts.push_back(doubt);
}

std::string_view Verdict::name() const {
  if (is_lost()) return "lost";
  return is_clean() ? "clean" : "unsure";
}

}  // namespace ebbtide
