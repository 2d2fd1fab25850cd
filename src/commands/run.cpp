#include <memory>
#include <optional>

#include "ebbtide/commands/local.hpp"
#include "ebbtide/drain/session.hpp"
#include "ebbtide/init/supervisor.hpp"
#include "ebbtide/ready/mark_file.hpp"
#include "ebbtide/ready/ready_port.hpp"

namespace ebbtide::commands {
namespace {

drain::Sent pids_of(const init::Descendants::Sent& sent) {
  drain::Sent result;
  for (const auto& recipient : sent) result.pids.push_back(recipient.process.pid);
  return result;
}

/// Runs the loop of `run`, with its ready port and, once it is asked to stop, its drain.
class Wrapper {
 public:
  Wrapper(drain::Context& context, init::Supervisor& supervisor, sys::Fd ready_listener)
      : context_(context), supervisor_(supervisor), ready_listener_(std::move(ready_listener)) {}

  void supervise() {
    supervisor_.start();
    if (ready_listener_) answer_probes();
    while (!supervisor_.finished()) {
      try {
        context_.loop.run_until([this] { return supervisor_.finished(); });
      } catch (const std::exception& error) {
        // A probe that fails for lack of memory must not leave the pod unready for good.
        if (!ready_listener_ || draining_ || ::kill(supervisor_.child(), 0) != 0) throw;
        context_.log.last_resort(error.what(), "; --ready-port starts anew");
        ready_port_.reset();
        retry_ = context_.loop.after(1s, [this] { answer_probes(); });
      }
    }
    if (session_) session_->feed(BackendExited{});
  }

  void begin_drain(Signal stop_signal) {
    draining_ = true;
    if (ready_port_) ready_port_->begin_draining();
    session_ = std::make_unique<drain::Session>(
        context_,
        drain::Backend{
            .scope = scope(),
            .stop_signal = stop_signal,
            .exit_wait = ExitWait::endless,
            .send_notify_signal =
                [this] {
                  return pids_of(supervisor_.send_notify_signal(context_.plan.notify_signal));
                },
            .send_stop_signal = [this] { return pids_of(supervisor_.send_stop_signal()); },
            .send_final_signal = [this] { return pids_of(supervisor_.send_final_signal()); },
        });
  }

  void hurry() { session_->feed(Hurried{}); }

 private:
  sys::Scope scope() const { return {sys::Scope::Kind::child, supervisor_.child()}; }

  void answer_probes() {
    ready_port_ =
        std::make_unique<ready::ReadyPort>(context_.loop, context_.log, ready_listener_,
                                           context_.plan, scope(), context_.own_sockets());
    if (draining_) ready_port_->begin_draining();
  }

  drain::Context& context_;
  init::Supervisor& supervisor_;
  sys::Fd ready_listener_;
  // On the heap, so that an init which is never asked to stop touches none of their memory.
  std::unique_ptr<ready::ReadyPort> ready_port_;
  std::unique_ptr<drain::Session> session_;
  sys::Ticket retry_;
  bool draining_ = false;
};

}  // namespace

int run(const init::Options& options, const Plan& plan, report::Log& log) {
  auto ready_listener = plan.ready_port ? ready::open_ready_port(*plan.ready_port) : sys::Fd{};
  if (!plan.mark_file.empty()) {
    if (const auto removed = ready::remove_mark(plan.mark_file); !removed) {
      throw Fatal(ExitCode::failed, "--mark-file: " + removed.error() + "; give a writable path");
    }
  }
  drain::Context context{plan, log};
  std::optional<Wrapper> wrapper;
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
                               .begin_drain = [&] { wrapper->begin_drain(method.signal); },
                               .hurry = [&] { wrapper->hurry(); },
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
    wrapper.emplace(context, supervisor, std::move(ready_listener)).supervise();
  } catch (const std::exception& error) {
    // Our death would be the container's.
    wrapper.reset();
    if (supervisor.child() < 0) throw;
    log.last_resort(error.what(), "; supervising on, but a drain is now only its --delay");
    if (!supervisor.finished()) {
      supervisor.supervise_without_loop([&](auto line) { log.last_resort(line, ""); });
    }
  }
  return supervisor.exit_status();
}

}  // namespace ebbtide::commands
