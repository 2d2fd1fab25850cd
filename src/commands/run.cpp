#include <memory>

#include "ebbtide/commands/local.hpp"
#include "ebbtide/drain/mark_file.hpp"
#include "ebbtide/drain/ready_port.hpp"
#include "ebbtide/drain/session.hpp"
#include "ebbtide/init/supervisor.hpp"

namespace ebbtide::commands {
namespace {

void supervise(drain::Context& context, init::Supervisor& supervisor, sys::Fd ready_listener) {
  supervisor.start();
  const traffic::Scope scope{traffic::Scope::Kind::child, supervisor.child()};
  // On the heap, so that an init which is never asked to stop touches none of their memory.
  std::unique_ptr<drain::ReadyPort> ready_port;
  std::unique_ptr<drain::Session> session;
  if (ready_listener) {
    ready_port = std::make_unique<drain::ReadyPort>(context, std::move(ready_listener), scope);
  }
  supervisor.on_stop_request = [&](Signal stop_signal) {
    if (ready_port) ready_port->begin_draining();
    session = std::make_unique<drain::Session>(
        context,
        drain::Backend{
            .scope = scope,
            .stop_signal = stop_signal,
            .exit_wait = ExitWait::endless,
            .send_stop_signal = [&] { return drain::Sent{supervisor.send_stop_signal()}; },
            .send_final_signal = [&] { return drain::Sent{supervisor.send_final_signal()}; },
        });
  };
  supervisor.on_hurry = [&] { session->feed(Hurried{}); };
  context.loop.run_until([&] { return supervisor.finished(); });
  if (session) session->feed(BackendExited{});
}

}  // namespace

int run(const init::Options& options, const Plan& plan, report::Log& log) {
  auto ready_listener = plan.ready_port ? drain::open_ready_port(*plan.ready_port) : sys::Fd{};
  if (!plan.mark_file.empty()) {
    if (const auto removed = drain::remove_mark(plan.mark_file); !removed) {
      throw Fatal(ExitCode::failed, "--mark-file: " + removed.error() + "; give a writable path");
    }
  }
  drain::Context context{plan, log};
  init::Supervisor supervisor{context.loop, context.reaper, options, plan.timing};
  try {
    supervise(context, supervisor, std::move(ready_listener));
  } catch (const std::exception& error) {
    // Our death would be the container's.
    if (supervisor.child() < 0) throw;
    log.last_resort(error.what(), "; supervising on, but a drain is now only its --delay");
    if (!supervisor.finished()) supervisor.carry_on_alone();
  }
  return supervisor.exit_status();
}

}  // namespace ebbtide::commands
