#include "ebbtide/rollout/pod_table.hpp"

#include <algorithm>
#include <utility>

namespace ebbtide::rollout {
namespace {

std::string key_of(const Pod& pod) { return pod.name + " " + pod.uid; }

/// Carries over what a pod's later status no longer shows.
void remember(Pod& pod, const Pod& earlier) {
  pod.end_noted = earlier.end_noted;
  // The kubelet finishes with a second deletion, with no grace period, which overwrites the times.
  if (earlier.stop) {
    const auto deadline = pod.stop.value_or(*earlier.stop).deadline;
    pod.stop = {earlier.stop->begun, std::min(deadline, earlier.stop->deadline)};
  }
  // Before the deletion, a container that stops running has merely crashed or completed.
  if (pod.deadline.empty()) return;
  for (auto& container : pod.containers) {
    const auto before = std::ranges::find(earlier.containers, container.name, &Container::name);
    if (before == earlier.containers.end()) continue;
    container.awaited |= before->awaited;
    // Once the runtime has removed a container, the kubelet may report its status as unknown.
    if (!container.exit_code && before->exit_code && before->awaited) container = *before;
  }
}

bool awaits_an_exit(const Pod& pod) {
  return std::ranges::any_of(pod.containers, [](const Container& container) {
    return container.awaited && !container.exit_code;
  });
}

}  // namespace

void PodTable::note_end(Pod& pod) {
  if (!std::exchange(pod.end_noted, true)) ended_.push_back(pod);
}

void PodTable::update(Pod pod) {
  auto& entry = pods_[key_of(pod)];
  remember(pod, entry);
  entry = std::move(pod);
  if (!entry.finished) return;
  if (entry.deadline.empty()) {
    entry.end_noted = true;  // It ended by itself, as an evicted pod does, and not by a deletion.
  } else if (!awaits_an_exit(entry)) {
    note_end(entry);
  }
}

void PodTable::remove(Pod pod) {
  const auto key = key_of(pod);
  update(std::move(pod));
  note_end(pods_[key]);
  pods_.erase(key);
}

void PodTable::replace(std::vector<Pod> listed) {
  auto unlisted = std::exchange(pods_, {});
  for (auto& pod : listed) {
    pods_.insert(unlisted.extract(key_of(pod)));
    update(std::move(pod));
  }
  for (auto& [key, pod] : unlisted) note_end(pod);
}

std::vector<Pod> PodTable::take_ended(bool finally) {
  if (finally) {
    for (auto& [key, pod] : pods_) {
      if (pod.finished) note_end(pod);
    }
  }
  return std::exchange(ended_, {});
}

}  // namespace ebbtide::rollout
