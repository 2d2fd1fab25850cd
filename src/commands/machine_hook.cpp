#include "ebbtide/commands/cluster_link.hpp"
#include "ebbtide/core/exit.hpp"
#include "ebbtide/machine/hook.hpp"
#include "ebbtide/sys/spawn.hpp"

namespace ebbtide::commands {

int machine_hook(const MachineRequest& request, report::Log& log) {
  machine::HookSettings settings{
      .hold = or_fatal(machine::make_hold(request.hook), ExitCode::usage),
      .command = request.command,
      .command_timeout = request.command_timeout,
      .command_grace = request.command_grace,
      .print_json = request.json};
  // The command may not be needed for months, so find a mistake in its name now.
  if (const int error = sys::check_executable(request.command.front())) {
    throw Fatal(ExitCode::failed,
                sys::system_error("cannot run " + request.command.front(), error).message +
                    "; check its name, its mode and PATH");
  }
  try {
    ClusterLink link{request, log};
    machine::Hook hook{link.api, *machine::make_rules(request.hook), std::move(settings), log};
    if (request.name.empty()) {
      hook.serve_all(request.all_namespaces ? "" : link.api.namespace_name(), request.selector);
    } else {
      hook.serve_one(request.name);
    }
  } catch (const kube::Interrupted& interrupt) {
    log.info("interrupted",
             std::string{interrupt.what()} + "; each hold that is not released stays");
    // With no name the hook is a service, for which a signal is the normal way to end.
    return request.name.empty() ? 0 : status_for_signal(interrupt.signal());
  }
  return 0;
}

}  // namespace ebbtide::commands
