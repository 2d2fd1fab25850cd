#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ebbtide::report {

/// JSON text being put together for output, in the order given. It spares every file that logs
/// the cost of compiling a JSON library. Invalid UTF-8 becomes U+FFFD.
class Json {
 public:
  struct Member;

  Json() = default;  ///< null
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view{text}) {}
  Json(const char* text) : Json(std::string_view{text}) {}
  Json(bool value) : text_(value ? "true" : "false") {}
  Json(double value);
  template <std::integral T>
  Json(T value) : text_(std::to_string(value)) {}
  template <typename T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}

  static Json object(const std::vector<Member>& members);
  static Json array(const std::vector<Json>& items);

  const std::string& text() const { return text_; }

 private:
  std::string text_ = "null";
};

struct Json::Member {
  std::string_view name;
  Json value;
};

using Fields = std::vector<Json::Member>;

}  // namespace ebbtide::report
