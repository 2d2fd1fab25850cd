#pragma once

#include <string>
#include <vector>

namespace ebbtide::report {

using Row = std::vector<std::string>;

/// The rows as lines, with their cells escaped and in columns.
std::vector<std::string> align(const std::vector<Row>& rows);

}  // namespace ebbtide::report
