#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "ebbtide/rollout/pods.hpp"

namespace ebbtide::rollout {

/// How a deleted pod ended, judged from the last status that was seen of it.
struct Ending {
  /// From best to worst. A pod gets the worst result of its containers.
  enum class Kind {
    not_running,  ///< No container was running when the pod was deleted.
    clean,
    unsure,  ///< ebbtide's verdict was `unsure`.
    error,   ///< It exited with an error, or ran out of memory.
    unseen,  ///< The pod went away without a status that shows its end.
    lost,    ///< ebbtide's verdict was `lost`.
    killed,  ///< It was still running at the end of its grace period.
  };

  std::string pod;
  std::string node;
  Kind kind = Kind::not_running;
  std::string container;                  ///< The one that decided `kind`.
  std::optional<std::int64_t> exit_code;  ///< That container's.
  std::string reason;                     ///< The kubelet's word for its exit, such as OOMKilled.
  std::optional<std::chrono::seconds> duration;  ///< From the deletion to the last exit.
  std::optional<Verdict> verdict;                ///< Those of all its containers, combined.

  bool fails_verification() const { return kind == Kind::lost || kind == Kind::killed; }
};

std::string_view to_string(Ending::Kind kind);

Ending judge_ending(const Pod& pod);

}  // namespace ebbtide::rollout
