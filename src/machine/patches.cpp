#include "ebbtide/machine/patches.hpp"

#include <nlohmann/json.hpp>

namespace ebbtide::machine {
namespace {

using Tree = nlohmann::ordered_json;

Tree& add_operation(Tree& patch, const char* name, const Tree::json_pointer& path) {
  auto& operation = patch.emplace_back();
  operation["op"] = name;
  operation["path"] = path.to_string();
  return operation;
}

}  // namespace

std::string hold_patch(const Machine& machine, const Hold& hold) {
  Tree patch;
  patch["metadata"]["resourceVersion"] = machine.resource_version;
  patch["metadata"]["annotations"][hold.key] = hold.owner;
  return patch.dump();
}

std::string release_patch(const Machine& machine, const Hold& hold) {
  const auto metadata = Tree::json_pointer{} / "metadata";
  const auto annotation = metadata / "annotations" / hold.key;
  Tree patch;
  add_operation(patch, "test", metadata / "uid")["value"] = machine.uid;
  add_operation(patch, "test", annotation)["value"] = hold.owner;
  add_operation(patch, "remove", annotation);
  return patch.dump();
}

}  // namespace ebbtide::machine
