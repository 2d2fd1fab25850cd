#include "ebbtide/cluster/stops/field_values.hpp"

#include <algorithm>
#include <cmath>

namespace ebbtide::stops {

using report::Json;

std::optional<Duration> read_seconds(const kube::Value& number) {
  constexpr double year = 365 * 24 * 3600;
  const auto seconds = number.number();
  if (!seconds || !(*seconds >= 0 && *seconds <= year)) return std::nullopt;
  return std::llround(*seconds * 1000) * 1ms;
}

std::optional<std::uint64_t> read_count(const kube::Value& number) {
  const auto count = number.number();
  if (!count || !(*count >= 0)) return std::nullopt;
  return static_cast<std::uint64_t>(std::min(*count, 1e9));
}

Json text_or_null(std::string_view text) { return text.empty() ? Json{} : Json{text}; }

Json time_or_null(const std::optional<kube::Timestamp>& time) {
  return time ? Json{kube::format_timestamp(*time)} : Json{};
}

}  // namespace ebbtide::stops
