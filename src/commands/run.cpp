#include <memory>

#include "ebbtide/commands/local.hpp"
#include "ebbtide/drain/mark_file.hpp"
#include "ebbtide/drain/ready_port.hpp"
#include "ebbtide/drain/session.hpp"
#include "ebbtide/init/supervisor.hpp"

namespace ebbtide::commands {
namespace {

drain::Sent pids_of(const init::Descendants::Sent& sent) {
  drain::Sent result;
  for (const auto& recipient : sent) result.pids.push_back(recipient.process.pid);
  return result;
}

/// What the supervisor's callbacks do, once there is a child.
struct Handlers {
  std::function<void(Signal)> on_stop_request;
  std::function<void()> on_hurry;
};

void supervise(drain::Context& context, init::Supervisor& supervisor, Handlers& handlers,
               sys::Fd ready_listener) {
  supervisor.start();
  const traffic::Scope scope{traffic::Scope::Kind::child, supervisor.child()};
  // On the heap, so that an init which is never asked to stop touches none of their memory.
  std::unique_ptr<drain::ReadyPort> ready_port;
  std::unique_ptr<drain::Session> session;
  if (ready_listener) {
    ready_port = std::make_unique<drain::ReadyPort>(context, std::move(ready_listener), scope);
  }
  handlers.on_stop_request = [&](Signal stop_signal) {
    if (ready_port) ready_port->begin_draining();
    session = std::make_unique<drain::Session>(
        context, drain::Backend{
                     .scope = scope,
                     .stop_signal = stop_signal,
                     .exit_wait = ExitWait::endless,
                     .send_stop_signal = [&] { return pids_of(supervisor.send_stop_signal()); },
                     .send_final_signal = [&] { return pids_of(supervisor.send_final_signal()); },
                 });
  };
  handlers.on_hurry = [&] { session->feed(Hurried{}); };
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
  Handlers handlers;
  init::StopMethod method{.proxies_first = plan.order == Order::signal_first};
  init::Supervisor supervisor{context.loop,
                              context.reaper,
                              options,
                              plan.timing,
                              {.is_stop_request = [](Signal) { return false; },
                               .choose_method =
                                   [&](Signal, Signal signal) {
                                     method.signal = signal;
                                     return method;
                                   },
                               .begin_drain = [&] { handlers.on_stop_request(method.signal); },
                               .hurry = [&] { handlers.on_hurry(); },
                               .sent =
                                   [&](const init::Recipient& sent) {
                                     if (options.leftovers != init::LeftoverPolicy::stop) return;
                                     const auto name = signal_name(sent.signal);
                                     log.info("signal",
                                              "sent " + name + " to process " +
                                                  std::to_string(sent.process.pid) + " (" +
                                                  sent.process.name + ")",
                                              {{"signal", name}, {"pid", sent.process.pid}});
                                   }}};
  try {
    supervise(context, supervisor, handlers, std::move(ready_listener));
  } catch (const std::exception& error) {
    // Our death would be the container's.
    if (supervisor.child() < 0) throw;
    log.last_resort(error.what(), "; supervising on, but a drain is now only its --delay");
    if (!supervisor.finished()) {
      supervisor.supervise_without_loop([&](auto line) { log.last_resort(line, ""); });
    }
  }
  return supervisor.exit_status();
}

}  // namespace ebbtide::commands
