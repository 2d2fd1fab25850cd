#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ebbtide/base/core/time.hpp"

namespace ebbtide::report {

/// A JSON value for output, held as its text. It is not a tree of nlohmann/json, because destroying
/// one allocates, which would abort PID 1 when memory has run out.
class Json {
 public:
  struct Member;

  Json() = default;             ///< null
  Json(std::string_view text);  ///< Invalid UTF-8 becomes U+FFFD.
  Json(const std::string& text) : Json(std::string_view{text}) {}
  Json(const char* text) : Json(std::string_view{text}) {}
  Json(bool value) : text_(value ? "true" : "false") {}
  Json(double value);
  Json(Duration time) : Json(to_seconds(time)) {}  ///< In seconds.
  Json(std::integral auto value) : text_(std::to_string(value)) {}
  template <typename T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}

  /// The members keep their order. If a name is repeated, its last value is used.
  static Json object(const std::vector<Member>& members);
  static Json array(const std::vector<Json>& items);

  std::string text() const { return text_; }

 private:
  std::string text_ = "null";
};

struct Json::Member {
  std::string_view name;
  Json value;
};

using Fields = std::vector<Json::Member>;

}  // namespace ebbtide::report
