#pragma once

#include <map>
#include <string>
#include <vector>

#include "ebbtide/rollout/pods.hpp"

namespace ebbtide::rollout {

/// The pods that a selector matches, kept up to date from lists and watch events. It also notes
/// each deleted pod that has ended, once. It makes no system call.
class PodTable {
 public:
  /// Takes a whole list. A pod that is missing from it has gone, with its status as last seen.
  void replace(std::vector<Pod> listed);
  /// Takes a pod that was added or changed.
  void update(Pod pod);
  /// Takes the last state of a pod that has gone.
  void remove(Pod pod);

  /// In the order of their names. The key has the UID too, since a StatefulSet reuses names.
  const std::map<std::string, Pod>& pods() const { return pods_; }

  /// Hands over the pods that have ended since the last call. With `finally`, that includes
  /// finished pods whose containers' exits have not been reported yet.
  std::vector<Pod> take_ended(bool finally = false);

 private:
  void note_end(Pod& pod);

  std::map<std::string, Pod> pods_;
  std::vector<Pod> ended_;
};

}  // namespace ebbtide::rollout
