#pragma once

#include "ebbtide/commands/cluster.hpp"
#include "ebbtide/kube/api.hpp"

namespace ebbtide::commands {

/// What every cluster command starts with: the cluster is found, `--timeout` begins to run, and
/// outages are logged. From here on, running out of memory logs an error and exits with 1.
struct ClusterLink {
  ClusterLink(const ClusterRequest& request, report::Log& log);

  Instant start = sys::now();
  kube::BlockingRunner runner;
  kube::Api api;
};

}  // namespace ebbtide::commands
