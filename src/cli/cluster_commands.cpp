#include "ebbtide/cli/cluster_commands.hpp"

#include "ebbtide/commands/cluster.hpp"
#include "ebbtide/core/escape.hpp"
#include "ebbtide/core/exit.hpp"
#include "ebbtide/kube/driver.hpp"
#include "ebbtide/kube/names.hpp"

namespace ebbtide::cli {
namespace {

commands::ClusterRequest cluster_request(const Settings& settings) {
  return {.cluster = {.namespace_name = settings.text("namespace"),
                      .kubeconfig = settings.text("kubeconfig"),
                      .context = settings.text("context"),
                      .server = settings.text("server"),
                      .token_file = settings.text("token-file"),
                      .cacert = settings.text("cacert")},
          .timeout = settings.one("timeout", parse_duration),
          .json = settings.flag("json")};
}

commands::MachineRequest machine_request(const Settings& settings, const Operands& operands) {
  commands::MachineRequest request{cluster_request(settings)};
  request.hook = {.purpose = settings.text("purpose"),
                  .owner = settings.text("owner"),
                  .annotation = settings.text("annotation"),
                  .condition = settings.one("condition", kube::parse_condition)};
  if (const auto provider = settings.choice("provider"))
    request.hook.provider = static_cast<kube::Provider>(*provider);
  if (const auto stage = settings.choice("stage"))
    request.hook.stage = static_cast<kube::HookStage>(*stage);
  request.selector = settings.text("selector");
  request.all_namespaces = settings.flag("all-namespaces");
  request.command = operands.command;
  request.command_timeout = settings.one("command-timeout", parse_duration);
  if (operands.words.empty()) return request;

  request.name = operands.words.front();
  or_fatal(kube::check_name(request.name), ExitCode::usage, "machine " + excerpt(request.name));
  if (request.all_namespaces || !request.selector.empty()) {
    usage_error(
        "--selector and --all-namespaces choose among many Machines; leave out NAME or them");
  }
  return request;
}

int dispatch(const Settings& settings, const Operands& operands, report::Log& log) {
  if (settings.command() == rollout_wait) {
    const auto& name = operands.words.front();
    return commands::rollout_wait(or_fatal(kube::parse_workload_name(name), ExitCode::usage, name),
                                  cluster_request(settings), log);
  }
  const auto request = machine_request(settings, operands);
  if (settings.command() == machine_hook) return commands::machine_hook(request, log);
  if (settings.command() == machine_hold) return commands::machine_hold(request, log);
  if (settings.command() == machine_release) return commands::machine_release(request, log);
  return commands::machine_status(request, log);
}

}  // namespace

int run_cluster_command(const Settings& settings, const Operands& operands, report::Log& log) {
  try {
    return dispatch(settings, operands, log);
  } catch (const kube::Interrupted& interrupt) {
    log.warn("interrupted", std::string{interrupt.what()} + "; no longer waiting");
    return status_for_signal(interrupt.signal());
  }
}

}  // namespace ebbtide::cli
