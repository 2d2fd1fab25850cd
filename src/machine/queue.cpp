#include "ebbtide/machine/queue.hpp"

#include "ebbtide/kube/api.hpp"

namespace ebbtide::machine {

MachineQueue::Entry* MachineQueue::find(const std::string& uid) {
  for (auto& entry : entries_) {
    if (entry.machine.uid == uid) return &entry;
  }
  return nullptr;
}

MachineQueue::Changes MachineQueue::update(std::vector<Machine> machines, Instant now) {
  Changes changes;
  std::vector<Entry> listed;
  for (auto& machine : machines) {
    const auto* const held = machine.find_own(hold_);
    if (held == nullptr) continue;
    const auto state = held->state;
    Entry entry{.machine = std::move(machine), .state = state, .due = now};
    auto* const known = find(entry.machine.uid);
    if (known != nullptr && known->state == state) {
      entry.failures = known->failures;
      entry.due = known->due;
    } else {
      changes.moved.push_back(entry);
    }
    // What keeps its UID to the end was not listed.
    if (known != nullptr) known->machine.uid.clear();
    listed.push_back(std::move(entry));
  }
  for (auto& entry : entries_) {
    if (!entry.machine.uid.empty()) changes.absent.push_back(std::move(entry.machine));
  }
  entries_ = std::move(listed);
  return changes;
}

const MachineQueue::Entry* MachineQueue::next(Instant now) const {
  const Entry* first = nullptr;
  for (const auto& entry : entries_) {
    if (entry.state != MachineState::paused || entry.due > now) continue;
    if (first == nullptr || entry.due < first->due) first = &entry;
  }
  return first;
}

Duration MachineQueue::postpone(const std::string& uid, Instant now) {
  auto* const entry = find(uid);
  if (entry == nullptr) return 0s;
  const auto pause = kube::back_off(++entry->failures, 1s, 1min);
  entry->due = now + pause;
  return pause;
}

void MachineQueue::forget(const std::string& uid) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.machine.uid == uid; });
}

std::vector<std::string> MachineQueue::waiting() const {
  std::vector<std::string> names;
  for (const auto& entry : entries_) {
    if (entry.state == MachineState::paused) names.push_back(entry.machine.name);
  }
  return names;
}

}  // namespace ebbtide::machine
