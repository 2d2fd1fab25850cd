#include "ebbtide/cluster/kube/value.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include <nlohmann/json.hpp>

namespace ebbtide::kube {

/// A document is one array of these, in the order of its text. The library's own tree allocates for
/// each member, which took a third of the time of `stops report`.
struct Value::Node {
  enum class Type : std::uint8_t { null, flag, integer, fraction, text, array, object };

  Type type = Type::null;
  std::int64_t integer = 0;  ///< Also of a flag.
  double fraction = 0;
  std::string_view text;
  std::string_view name;  ///< In the object that it is a member of.
  std::size_t size = 1;   ///< Itself and all that it contains, which follows it.

  const Node* first_child() const { return this + 1; }
  const Node* next() const { return this + size; }
};

namespace {

using Node = Value::Node;
using Type = Node::Type;

/// Some readers follow a document by recursion, so what is nested deeper than this is left out.
constexpr std::size_t deepest = 100;

/// Takes the events of nlohmann/json's parser.
class Document {
 public:
  /// No text grows when its escapes are read, so `texts_` never moves.
  explicit Document(std::size_t length) {
    texts_.reserve(length);
    nodes_.reserve(std::min<std::size_t>(length / 8, 1024));
  }

  const Node& root() const { return nodes_.front(); }

  bool null() { return add({}); }
  bool boolean(bool flag) { return add({.type = Type::flag, .integer = flag ? 1 : 0}); }
  bool number_integer(std::int64_t value) { return add({.type = Type::integer, .integer = value}); }
  bool number_unsigned(std::uint64_t value) {
    constexpr std::uint64_t largest = std::numeric_limits<std::int64_t>::max();
    return number_integer(static_cast<std::int64_t>(std::min(value, largest)));
  }
  bool number_float(double value, const std::string& /*text*/) {
    return add({.type = Type::fraction, .fraction = value});
  }
  bool string(const std::string& text) { return add({.type = Type::text, .text = keep(text)}); }
  bool key(const std::string& name) {
    name_ = keep(name);
    return true;
  }
  bool start_object(std::size_t /*size*/) { return open(Type::object); }
  bool start_array(std::size_t /*size*/) { return open(Type::array); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  static bool binary(const auto& /*bytes*/) { return false; }
  static bool parse_error(std::size_t /*position*/, const auto& /*token*/, const auto& /*error*/) {
    return false;
  }

 private:
  std::string_view keep(const std::string& text) {
    texts_ += text;
    return {texts_.data() + texts_.size() - text.size(), text.size()};
  }

  bool add(Node node) {
    node.name = name_;
    if (depth_ <= deepest) nodes_.push_back(node);
    return true;
  }

  bool open(Type type) {
    if (depth_ <= deepest) open_.push_back(nodes_.size());
    add({.type = type});
    ++depth_;
    return true;
  }

  bool close() {
    if (--depth_ > deepest) return true;
    nodes_[open_.back()].size = nodes_.size() - open_.back();
    open_.pop_back();
    return true;
  }

  std::string texts_;
  std::vector<Node> nodes_;
  std::vector<std::size_t> open_;  ///< The positions of the containers that have not ended.
  std::size_t depth_ = 0;
  std::string_view name_;
};

bool has_type(const std::shared_ptr<const Node>& node, Type type) {
  return node && node->type == type;
}

}  // namespace

Result<Value> Value::parse(std::string_view text) {
  const auto document = std::make_shared<Document>(text.size());
  if (!nlohmann::ordered_json::sax_parse(text, document.get()) ||
      document->root().type != Type::object) {
    return Error{"not a JSON object"};
  }
  return Value{{document, &document->root()}};
}

Value Value::child(const Node& node) const {
  return node.type == Type::null ? Value{} : Value{{node_, &node}};
}

Value Value::operator[](std::string_view name) const {
  if (!has_type(node_, Type::object)) return {};
  for (const Node* each = node_->first_child(); each != node_->next(); each = each->next()) {
    if (each->name.size() == name.size() && each->name == name) return child(*each);
  }
  return {};
}

std::string Value::text() const {
  return has_type(node_, Type::text) ? std::string{node_->text} : std::string{};
}

std::optional<std::int64_t> Value::integer() const {
  return has_type(node_, Type::integer) ? std::optional{node_->integer} : std::nullopt;
}

std::optional<double> Value::number() const {
  if (has_type(node_, Type::fraction)) return node_->fraction;
  if (has_type(node_, Type::integer)) return static_cast<double>(node_->integer);
  const auto digits = text();
  if (digits.empty()) return std::nullopt;
  char* end = nullptr;
  const double value = std::strtod(digits.c_str(), &end);
  return *end != '\0' ? std::nullopt : std::optional{value};
}

bool Value::is_array() const { return has_type(node_, Type::array); }

bool Value::is_true() const {
  return has_type(node_, Type::flag) ? node_->integer != 0 : text() == "true";
}

std::vector<Value> Value::items() const {
  std::vector<Value> items;
  if (!is_array()) return items;
  for (const Node* each = node_->first_child(); each != node_->next(); each = each->next()) {
    items.push_back(child(*each));
  }
  return items;
}

std::vector<std::pair<std::string, Value>> Value::members() const {
  std::vector<std::pair<std::string, Value>> members;
  if (!has_type(node_, Type::object)) return members;
  for (const Node* each = node_->first_child(); each != node_->next(); each = each->next()) {
    members.emplace_back(each->name, child(*each));
  }
  return members;
}

report::Json Value::to_json() const {
  if (has_type(node_, Type::flag)) return is_true();
  if (has_type(node_, Type::integer)) return node_->integer;
  if (has_type(node_, Type::fraction)) return node_->fraction;
  if (has_type(node_, Type::text)) return node_->text;
  if (is_array()) {
    std::vector<report::Json> copies;
    for (const auto& item : items()) copies.push_back(item.to_json());
    return report::Json::array(copies);
  }
  if (!exists()) return {};
  const auto all = members();
  report::Fields copies;
  for (const auto& [name, member] : all) copies.push_back({name, member.to_json()});
  return report::Json::object(copies);
}

}  // namespace ebbtide::kube
