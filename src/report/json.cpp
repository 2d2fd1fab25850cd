#include "ebbtide/report/json.hpp"

#include <cmath>
#include <utility>

#include <nlohmann/json.hpp>

namespace ebbtide::report {
namespace {

using Tree = nlohmann::ordered_json;

/// Empties a tree from its leaves up. The library's destructor allocates for a container that is
/// not empty, so it would abort PID 1 when memory has run out.
void dismantle(Tree& tree) {
  if (auto* const items = tree.get_ptr<Tree::array_t*>()) {
    for (auto& item : *items) dismantle(item);
  } else if (auto* const members = tree.get_ptr<Tree::object_t*>()) {
    for (auto& member : *members) dismantle(member.second);
  }
  tree.clear();
}

}  // namespace

/// Containers are filled only while `text` runs, where `dismantle` can clean up after a failure.
struct Json::Node {
  Tree value;  ///< A scalar, or an empty object or array.
  std::vector<std::pair<std::string, Json>> children;

  static std::shared_ptr<Node> make(Tree value) {
    return std::make_shared<Node>(Node{std::move(value)});
  }

  static void write(const Json& json, Tree& tree) {
    dismantle(tree);
    tree = json.node_ ? json.node_->value : Tree{};
    if (!tree.is_structured()) return;
    const auto& children = json.node_->children;
    // An ordered object copies its members when it grows, and a failed copy cannot be dismantled.
    if (tree.is_object()) tree.get_ptr<Tree::object_t*>()->reserve(children.size());
    for (const auto& [name, child] : children) {
      write(child, tree.is_object() ? tree[name] : tree.emplace_back());
    }
  }
};

Json::Json(std::string_view text) : node_(Node::make(std::string{text})) {}
Json::Json(bool value) : node_(Node::make(value)) {}
Json::Json(std::int64_t value) : node_(Node::make(value)) {}
Json::Json(std::uint64_t value) : node_(Node::make(value)) {}

Json::Json(double value) {
  // A whole number is written as 20, not 20.0, so that readers which expect an integer accept it.
  const bool whole = std::abs(value) < 1e15 && std::trunc(value) == value;
  node_ = Node::make(whole ? Tree(static_cast<std::int64_t>(value)) : Tree(value));
}

Json Json::object(const std::vector<Member>& members) {
  auto node = Node::make(Tree::value_t::object);
  for (const auto& [name, value] : members) node->children.emplace_back(name, value);
  Json json;
  json.node_ = std::move(node);
  return json;
}

Json Json::array(const std::vector<Json>& items) {
  auto node = Node::make(Tree::value_t::array);
  for (const auto& item : items) node->children.emplace_back(std::string_view{}, item);
  Json json;
  json.node_ = std::move(node);
  return json;
}

std::string Json::text() const {
  Tree tree;
  const std::unique_ptr<Tree, void (*)(Tree*)> guard{&tree, [](Tree* all) { dismantle(*all); }};
  Node::write(*this, tree);
  return tree.dump(-1, ' ', false, Tree::error_handler_t::replace);
}

}  // namespace ebbtide::report
