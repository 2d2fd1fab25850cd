#pragma once

#include "ebbtide/kube/access.hpp"
#include "ebbtide/kube/value.hpp"

namespace ebbtide::kube {

/// Reads what `kubectl config view --minify --flatten` prints. Relative paths stay relative. No
/// error repeats a secret.
Result<ClusterAccess> read_kubeconfig(const Value& config);

}  // namespace ebbtide::kube
