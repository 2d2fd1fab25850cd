#include "ebbtide/commands/auto_preset.hpp"

#include <utility>

#include <fmt/format.h>

#include "ebbtide/stop/drain/container.hpp"
#include "ebbtide/stop/drain/target.hpp"
#include "ebbtide/stop/plan/resolve.hpp"
#include "ebbtide/stop/recognition/harm.hpp"

namespace ebbtide::commands {

namespace {

using recognition::Program;
using recognition::Sender;

void recognise(std::span<const Program> programs, const Settings& settings, Subject& subject,
               report::Log& log) {
  auto choice = recognition::choose_preset(programs, Sender::ebbtide, SIGTERM);
  auto server = subject.target && choice.server != nullptr
                    ? sys::Process::open(choice.server->process)
                    : std::nullopt;
  if (!server) {
    // The signal goes to the top of the tree, whether we send it or the kubelet does.
    choice = recognition::choose_preset(programs, Sender::platform, SIGTERM);
    choice.preset.signal = subject.plan.wait_exit ? no_signal : SIGTERM;
  }
  if (auto plan = plan_for(choice, settings, subject.plan, log)) {
    subject.plan = std::move(*plan);
    if (server) subject.target = std::move(server);
    log_choice(choice, subject.plan, subject.plan.drain_signal(), log);
  }
}

}  // namespace

const Program* follow_named_preset(std::span<const Program> programs, const Settings& settings,
                                   Signal signal, Plan& plan) {
  auto backends = recognition::find_backends(programs, signal);
  // Programs beside a proxy may get their signal only once it has exited, and need time too.
  plan.sheds_idle_clients &= backends.size() == 1;
  std::erase_if(backends, [&](const auto& backend) {
    const auto* const own = backend.program->known->preset;
    return own == nullptr || own != settings.preset || !backend.takes_our_signal;
  });
  if (backends.size() == 1) return backends.front().program;
  if (ends_sessions(plan.source) && !settings.order) plan.order = Order::count_first;
  return nullptr;
}

std::optional<Plan> plan_for(const recognition::Choice& choice, const Settings& settings,
                             const Plan& given, report::Log& log) {
  auto plan = resolve(settings, choice.preset, platform_for(settings.command, given.in_kubernetes));
  if (plan) return std::move(*plan);
  log.warn("preset",
           choice.reason + ", but that preset does not fit the given options: " + plan.error());
  return std::nullopt;
}

void log_choice(const recognition::Choice& choice, const Plan& plan, Signal signal,
                report::Log& log) {
  const auto send = signal == no_signal ? "return" : "send " + signal_name(signal);
  const bool awaits_clients =
      plan.wait_for == WaitFor::connections || plan.source != SourceKind::kernel;
  const auto* const wait = ends_sessions(plan.source) ? "end each session between transactions"
                           : awaits_clients           ? "wait for the clients to leave"
                                                      : "wait for running requests";
  auto steps = plan.wait_for == WaitFor::nothing ? send + " without a count"
               : plan.order == Order::signal_first && signal != no_signal
                   ? fmt::format("{}, then {}", send, wait)
                   : fmt::format("{}, then {}", wait, send);
  if (plan.deadline_signal != no_signal) {
    steps += fmt::format(", and {} if it outlasts the deadline", signal_name(plan.deadline_signal));
  }
  log.info("preset", fmt::format("{}; a stop will {}", choice.reason, steps),
           {{"preset", choice.preset.name}});
}

void advise(std::span<const Program> programs, const Plan& plan, const init::StopMethod& method,
            report::Log& log) {
  bool has_mysql = false;
  for (const auto& backend : recognition::find_backends(programs, method.shell_signal())) {
    const Program& server = *backend.program;
    if (server.role() != recognition::Role::server) continue;
    const Preset& own = *server.known->preset;
    has_mysql |= &own == &preset_named("mysql");
    const Signal signal = method.per_server ? own.signal : method.signal;
    const auto harm = recognition::harm_of(*server.known, signal, plan.order);
    if (harm.empty() || !backend.takes_our_signal) continue;
    log.warn("harmful_signal",
             fmt::format("process {} is {}, and {} {}; --preset {} stops it safely",
                         server.process.pid, own.name, signal_name(signal), harm, own.name));
  }
  if (has_mysql && plan.source == SourceKind::kernel) {
    log.info("sql_client",
             "an idle session cannot be told from an open transaction; with --sql-client, ebbtide "
             "would end each session between transactions, and would not wait for idle ones");
  }
}

std::optional<sys::ProcessInfo> Subject::server() const {
  if (target) return target->info();
  return plan.in_kubernetes ? sys::container_main_process() : std::nullopt;
}

Subject find_subject(const Settings& settings, const Plan& given, report::Log& log) {
  Subject subject{given};
  if (!given.target.empty()) subject.target = drain::find_target(given.target);
  const bool drains = settings.command == PlanFor::drain;
  if (!given.recognises && !drains) return subject;
  std::vector<Program> programs;
  if (const auto root = subject.server()) {
    const auto processes = sys::list_processes();
    programs = recognition::take_snapshot(processes, {&*root, 1});
    if (drains && given.in_kubernetes) drain::warn_if_wrapped(processes, log);
  }
  if (given.recognises) {
    recognise(programs, settings, subject, log);
  } else {
    const auto* const server =
        follow_named_preset(programs, settings, given.drain_signal(), subject.plan);
    // A signal that the user has chosen is meant for the process that the user has named.
    const bool moves = server != nullptr && subject.target && !given.signals.signal;
    auto process = moves ? sys::Process::open(server->process) : std::nullopt;
    if (process) subject.target = std::move(process);
  }
  if (drains) advise(programs, subject.plan, {subject.plan.drain_signal()}, log);
  return subject;
}

}  // namespace ebbtide::commands
