#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ebbtide/base/core/result.hpp"
#include "ebbtide/base/report/json.hpp"

namespace ebbtide::kube {

/// A read-only reference into a parsed JSON document, which it keeps alive. A field that is
/// missing, null or of another type reads as absent, so `pod["spec"]["nodeName"].text()` is safe
/// on any input.
class Value {
 public:
  struct Node;

  Value() = default;  ///< Absent.

  /// Reads a JSON object. The error never repeats the text, which may hold a credential.
  static Result<Value> parse(std::string_view text);

  bool exists() const { return node_ != nullptr; }
  Value operator[](std::string_view name) const;

  std::string text() const;
  std::optional<std::int64_t> integer() const;
  /// These two also read a value in quotes, as some log stores return it.
  std::optional<double> number() const;
  bool is_true() const;
  bool is_array() const;
  std::vector<Value> items() const;
  std::vector<std::pair<std::string, Value>> members() const;

  /// A copy for another document, which is null if this is absent.
  report::Json to_json() const;

 private:
  explicit Value(std::shared_ptr<const Node> node) : node_(std::move(node)) {}
  Value child(const Node& node) const;

  std::shared_ptr<const Node> node_;
};

}  // namespace ebbtide::kube
