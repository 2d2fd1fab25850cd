#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ebbtide/core/result.hpp"

namespace ebbtide::kube {

/// A read-only place in a JSON document, which it keeps alive. Nothing here throws for a field
/// that is missing, null or of another type: that reads as absent.
class Value {
 public:
  Value() = default;  ///< Absent.

  /// The error never repeats the text, which may hold a credential.
  static Result<Value> parse(std::string_view text);

  bool exists() const { return node_ != nullptr; }
  Value operator[](std::string_view name) const;

  /// Empty unless it is a string.
  std::string text() const;
  std::optional<std::int64_t> integer() const;
  bool is_true() const;
  std::vector<Value> items() const;
  /// In the order of their names.
  std::vector<std::pair<std::string, Value>> members() const;

  /// As JSON text; `null` if absent.
  std::string json() const;

 private:
  explicit Value(std::shared_ptr<const void> node) : node_(std::move(node)) {}

  // Untyped, so that one source file alone compiles the JSON library.
  std::shared_ptr<const void> node_;
};

/// `text` as a JSON string.
std::string json_string(std::string_view text);

}  // namespace ebbtide::kube
