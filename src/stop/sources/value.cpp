#include "ebbtide/stop/sources/value.hpp"

#include "ebbtide/base/core/escape.hpp"
#include "ebbtide/base/core/text.hpp"
#include "ebbtide/stop/plan/comparable.hpp"

namespace ebbtide::sources {
namespace {

using Kind = Condition::Kind;
using Shape = Value::Shape;

Reading zero_if(bool holds) { return Count{holds ? 0U : 1U}; }

/// Prometheus clients write `1.0` where a person writes `1`.
bool is_same(std::string_view text, std::string_view wanted) {
  const auto number = parse_count(text);
  const auto wanted_number = parse_count(wanted);
  return number && wanted_number ? *number == *wanted_number : text == wanted;
}

/// A whole page or output is taken as text, although it may be an empty list or object of JSON.
bool is_empty(std::string_view text) { return text.empty() || text == "[]" || text == "{}"; }

}  // namespace

Reading read_count(const Value& value) {
  if (value.shape == Shape::list) {
    return Error{"a list is not a number; to sum its items, add the step *, or give --until empty"};
  }
  if (value.shape == Shape::object) return Error{"an object is not a number"};
  return parse_count(value.text);
}

Reading test_value(const Condition& condition, const Value& value) {
  const auto text = comparable(value.text);
  const auto wanted = comparable(condition.text);
  if (condition.kind == Kind::value) return zero_if(is_same(text, wanted));
  if (value.shape == Shape::null) {
    return Error{"it is null; if that means done, give --until value:null"};
  }
  if (condition.kind == Kind::empty) return zero_if(value.items == 0 && is_empty(text));
  if (value.shape == Shape::list) {
    return Error{"a list is not a text; to test each of its items, add the step *"};
  }
  if (value.shape == Shape::object) return Error{"an object is not a text; name a field in it"};
  return zero_if(contains(text, wanted) == (condition.kind == Kind::contains));
}

std::string describe(const Value& value) {
  if (value.shape == Shape::list) return "a list of " + counted(value.items, "item");
  if (value.shape == Shape::object) return "an object of " + counted(value.items, "field");
  const auto text = trim(value.text);
  return text.empty() ? "empty" : excerpt(text);
}

}  // namespace ebbtide::sources
