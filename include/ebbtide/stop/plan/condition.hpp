#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ebbtide/base/core/result.hpp"

namespace ebbtide {

/// What `--until` waits for. To the engine it is only another count: 0 once it holds, 1 while it
/// does not, and unknown while it cannot be read.
struct Condition {
  enum class Kind {
    value,     ///< The field, the page or the program's output is `text`.
    contains,  ///< It has `text` somewhere in it.
    lacks,     ///< It has `text` nowhere in it.
    empty,     ///< The list has no item, or the output no line.
    http,      ///< The page answers with the status `number`.
    exit,      ///< The program exits with the status `number`.
    closed,    ///< Nothing in this network namespace listens on the port `number`.
  };

  Kind kind = Kind::empty;
  std::string text;
  int number = 0;

  /// Whether a page or an output that is missing in part could seem to meet it.
  bool is_about_absence() const { return kind == Kind::lacks || kind == Kind::empty; }
  bool operator==(const Condition&) const = default;
};

/// Reads `value:TEXT`, `contains:TEXT`, `lacks:TEXT`, `empty`, `http:CODE`, `exit:CODE` or
/// `closed:PORT`.
Result<Condition> parse_condition(std::string_view text);

/// The same form again.
std::string to_string(const Condition& condition);
/// `contains:OK and lacks:BUSY`.
std::string to_string(const std::vector<Condition>& conditions);

}  // namespace ebbtide
