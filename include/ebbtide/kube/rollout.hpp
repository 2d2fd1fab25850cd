#pragma once

#include "ebbtide/kube/api.hpp"
#include "ebbtide/kube/pods.hpp"

namespace ebbtide::kube {

/// Whether a look must name the terminating pods, or may make do with their reported number.
enum class Detail { count, names };

/// Looks at a rollout once. Throws Fatal if the workload does not exist, and as Api does.
RolloutState look_at_rollout(Api& api, const WorkloadName& id, Detail detail);

}  // namespace ebbtide::kube
