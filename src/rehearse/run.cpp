#include "ebbtide/rehearse/run.hpp"

#include <numeric>

namespace ebbtide::rehearse {

std::string_view to_string(Method method) {
  constexpr std::array<std::string_view, 3> names{"bare", "sleep", "ebbtide"};
  return names.at(static_cast<std::size_t>(method));
}

std::string_view to_string(Cause cause) {
  constexpr std::array<std::string_view, 4> names{"refused", "reset", "cut_short", "5xx"};
  return names.at(static_cast<std::size_t>(cause));
}

std::size_t Tally::of(ClientKind client, Cause cause) const {
  return failures.at(static_cast<std::size_t>(client)).at(static_cast<std::size_t>(cause));
}

std::size_t Tally::of(ClientKind client) const {
  const auto& by_cause = failures.at(static_cast<std::size_t>(client));
  return std::accumulate(by_cause.begin(), by_cause.end(), std::size_t{0});
}

Tally tally(const Run& run) {
  Tally result{.sent = run.requests.size()};
  for (const auto& request : run.requests) {
    if (!request.failure) continue;
    ++result.failed;
    ++result.failures.at(static_cast<std::size_t>(request.client))
          .at(static_cast<std::size_t>(*request.failure));
  }
  return result;
}

bool is_clean(const Run& run) {
  return tally(run).failed == 0 && run.ending && !run.ending->overdue;
}

}  // namespace ebbtide::rehearse
