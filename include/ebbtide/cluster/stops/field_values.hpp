#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ebbtide/base/core/time.hpp"
#include "ebbtide/base/report/json.hpp"
#include "ebbtide/cluster/kube/encoding.hpp"
#include "ebbtide/cluster/kube/value.hpp"

/// Reads and writes the single values of messages, lines and reports. What is unknown is null.
namespace ebbtide::stops {

/// A number of seconds, from 0 to a year.
std::optional<Duration> read_seconds(const kube::Value& number);
/// A whole number, which is limited to a billion.
std::optional<std::uint64_t> read_count(const kube::Value& number);

report::Json text_or_null(std::string_view text);
report::Json time_or_null(const std::optional<kube::Timestamp>& time);

}  // namespace ebbtide::stops
