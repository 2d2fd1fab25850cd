#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ebbtide/kube/value.hpp"
#include "ebbtide/machine/hold.hpp"

/// What a Machine object says, and the patches that change its holds.
namespace ebbtide::machine {

/// Where a Machine's deletion is, as seen from one stage.
enum class MachineState {
  running,
  deleting,  ///< The controller has not reached the stage.
  paused,
  passed,  ///< The controller is beyond the stage; Cluster API skips pre-drain for some
           ///< MachineClient.
};
std::string_view to_string(MachineState state);

/// A hold that a Machine carries.
struct HoldStatus {
  Hold hold;
  MachineState state = MachineState::running;
  std::string since;  ///< When it paused, or else when the deletion was asked for.
};

struct Machine {
  std::string namespace_name;
  std::string name;
  std::string uid;
  std::string resource_version;
  std::string node;
  std::vector<std::string> addresses;
  bool deleting = false;
  std::vector<HoldStatus> holds;

  /// The hold with this key, whoever owns it.
  const HoldStatus* find(std::string_view key) const;
  /// The same, but only if the owner is `hold`'s too.
  const HoldStatus* find_own(const Hold& hold) const;
};

Machine read_machine(const HoldRules& rules, const kube::Value& object);

/// `NAME=value` entries for the hook's command.
std::vector<std::string> command_environment(const Machine& machine);

/// A merge patch that adds `hold`, unless the Machine has changed since it was read.
std::string hold_patch(const Machine& machine, const Hold& hold);

/// A JSON patch that removes `hold`, only from this very Machine and only if the owner is the same.
std::string release_patch(const Machine& machine, const Hold& hold);

}  // namespace ebbtide::machine
