#include "ebbtide/kube/value.hpp"

#include <nlohmann/json.hpp>

namespace ebbtide::kube {
namespace {

using Node = nlohmann::ordered_json;
using Handle = std::shared_ptr<const void>;

template <typename T>
const T* as(const Handle& handle) {
  return handle ? static_cast<const Node*>(handle.get())->get_ptr<const T*>() : nullptr;
}

Handle within(const Handle& document, const Node& node) {
  return node.is_null() ? Handle{} : Handle{document, &node};
}

std::string dump(const Node& node) {
  return node.dump(-1, ' ', false, Node::error_handler_t::replace);
}

}  // namespace

Result<Value> Value::parse(std::string_view text) {
  auto root = std::make_shared<const Node>(
      Node::parse(text.data(), text.data() + text.size(), nullptr, /*allow_exceptions=*/false));
  if (!root->is_object()) return Error{"not a JSON object"};
  return Value{std::move(root)};
}

Value Value::operator[](std::string_view name) const {
  const auto* const object = as<Node::object_t>(node_);
  if (object == nullptr) return {};
  const auto found = object->find(std::string{name});
  return found == object->end() ? Value{} : Value{within(node_, found->second)};
}

std::string Value::text() const {
  const auto* const string = as<Node::string_t>(node_);
  return string != nullptr ? *string : "";
}

std::optional<std::int64_t> Value::integer() const {
  const auto* const node = static_cast<const Node*>(node_.get());
  if (node == nullptr || !node->is_number_integer()) return std::nullopt;
  return node->get<std::int64_t>();
}

bool Value::is_true() const {
  const auto* const flag = as<Node::boolean_t>(node_);
  return flag != nullptr && *flag;
}

std::vector<Value> Value::items() const {
  std::vector<Value> items;
  if (const auto* const array = as<Node::array_t>(node_)) {
    for (const auto& item : *array) items.push_back(Value{within(node_, item)});
  }
  return items;
}

std::vector<std::pair<std::string, Value>> Value::members() const {
  std::vector<std::pair<std::string, Value>> members;
  if (const auto* const object = as<Node::object_t>(node_)) {
    for (const auto& [name, node] : *object) members.emplace_back(name, Value{within(node_, node)});
  }
  return members;
}

std::string Value::json() const {
  return exists() ? dump(*static_cast<const Node*>(node_.get())) : "null";
}

std::string json_string(std::string_view text) { return dump(Node(text)); }

}  // namespace ebbtide::kube
