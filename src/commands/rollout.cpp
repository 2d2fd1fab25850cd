#include "ebbtide/commands/cluster.hpp"

namespace ebbtide::commands {

int rollout_wait(const RolloutRequest& request, report::Log& log) {
  ClusterLink link{request, log};
  auto settings = request.wait;
  settings.timeout = request.timeout;
  settings.print_json = request.json;
  settings.verify |= !settings.fail_on.names.empty();
  if (settings.fail_on.names.empty()) settings.fail_on.names = {"killed", "lost"};
  return static_cast<int>(rollout::wait_for_rollout(link.api, settings, link.start, log));
}

}  // namespace ebbtide::commands
