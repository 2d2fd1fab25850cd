#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace ebbtide::report {

/// An immutable JSON value for output, which is cheap to copy. nlohmann/json serialises it, but
/// only in json.cpp, so that a file that logs need not compile that library.
class Json {
 public:
  struct Member;

  Json() = default;  ///< null
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view{text}) {}
  Json(const char* text) : Json(std::string_view{text}) {}
  Json(bool value);
  Json(double value);
  Json(std::int64_t value);
  Json(std::uint64_t value);
  template <std::integral T>
  Json(T value)
      : Json(static_cast<std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>>(
            value)) {}
  template <typename T>
  Json(const std::optional<T>& value) : Json(value ? Json(*value) : Json()) {}

  /// The members keep their order. If a name is repeated, its last value is used.
  static Json object(const std::vector<Member>& members);
  static Json array(const std::vector<Json>& items);

  /// The value on one line. Invalid UTF-8 becomes U+FFFD.
  std::string text() const;

 private:
  struct Node;
  std::shared_ptr<const Node> node_;
};

struct Json::Member {
  std::string_view name;
  Json value;
};

using Fields = std::vector<Json::Member>;

}  // namespace ebbtide::report
