#pragma once

#include "ebbtide/kube/api.hpp"
#include "ebbtide/rollout/pods.hpp"

namespace ebbtide::rollout {

/// Whether a look must name the terminating pods, or may make do with their reported number.
enum class Detail { count, names };

/// Looks at a rollout once. Throws Fatal if the workload does not exist, and as Api does.
RolloutState look_at_rollout(kube::Api& api, const WorkloadName& id, Detail detail);

}  // namespace ebbtide::rollout
