#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ebbtide/core/result.hpp"

/// The part of a status page that holds the count.
namespace ebbtide {

/// The keys and array indexes that lead to a value in JSON; none for the document itself.
struct FieldPath {
  std::vector<std::string> steps;
  std::string text;  ///< As the user wrote it.
};

/// Reads a JSON pointer, `/pool/busy`, or a dotted path, `pool.busy`.
Result<FieldPath> parse_field(std::string_view text);

struct Label {
  std::string name;
  std::string value;
  bool negated = false;
};

/// A Prometheus series as a page writes it, or a selector of several.
struct Series {
  std::string name;
  std::vector<Label> labels;

  /// As a selector. A label that `series` lacks has the empty value.
  bool matches(const Series& series) const;
};

/// Removes `name` or `name{label="x",other!="y"}` from the start of `text`.
Result<Series> take_series(std::string_view& text);
/// The same, where nothing may follow.
Result<Series> parse_selector(std::string_view text);
std::string to_string(const Series& series);

}  // namespace ebbtide
