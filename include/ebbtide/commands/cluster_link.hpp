#pragma once

#include "ebbtide/commands/cluster.hpp"
#include "ebbtide/kube/api.hpp"
#include "ebbtide/kube/discovery.hpp"
#include "ebbtide/machine/machine.hpp"

namespace ebbtide::commands {

/// One command's way to the API server, with its clock. Outages go to the log.
struct ClusterLink {
  ClusterLink(const ClusterRequest& request, report::Log& log)
      : deadline(request.timeout ? start + *request.timeout : Instant::max()),
        api(runner, kube::discover_access(runner, request.cluster), deadline,
            [&log](const std::string& problem) {
              if (problem.empty()) return log.info("recovered", "the API server answers again");
              log.warn("unknown", problem + "; trying again", {{"reason", problem}});
            }) {}

  Duration elapsed() const { return sys::now() - start; }
  bool out_of_time() const { return sys::now() >= deadline; }
  void pause(Duration period) { runner.sleep_until(std::min(sys::now() + period, deadline)); }

  kube::BlockingRunner runner;
  Instant start = sys::now();
  Instant deadline;
  kube::Api api;
};

/// The result of `machine hook`, `hold` and `release`.
report::Fields describe_hold(std::string_view outcome, const machine::Machine& machine,
                             const machine::Hold& hold);

}  // namespace ebbtide::commands
