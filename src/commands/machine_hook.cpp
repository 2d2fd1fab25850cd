#include <fmt/format.h>

#include "ebbtide/commands/cluster_link.hpp"
#include "ebbtide/core/exit.hpp"
#include "ebbtide/core/text.hpp"
#include "ebbtide/machine/client.hpp"
#include "ebbtide/machine/queue.hpp"
#include "ebbtide/report/live_view.hpp"
#include "ebbtide/report/table.hpp"
#include "ebbtide/sys/spawn.hpp"

namespace ebbtide::commands {
namespace {

using machine::Machine;
using State = machine::MachineState;

constexpr Duration period = 1s;

std::string_view explain(State state) {
  switch (state) {
    case State::running:
      return "is held, and not being deleted";
    case State::deleting:
      return "is being deleted, but its controller has not paused yet";
    case State::paused:
      return "is paused";
    case State::passed:
      break;
  }
  return "is past this stage, which its controller skipped, so the command will not run";
}

/// Runs the command for Machines that are paused, and releases only those for which it succeeds.
class Hook {
 public:
  Hook(const MachineRequest& request, machine::Hold hold, report::Log& log)
      : request_(request),
        log_(log),
        hold_(std::move(hold)),
        link_(request, log),
        machines_(link_.api, *machine::make_rules(request.hook)),
        queue_(hold_),
        view_(link_.runner.loop(), log, [this] { return frame(); }) {}

  void serve_one() {
    const auto machine = machines_.hold(machines_.get(request_.name), hold_);
    for (auto current = machine;; current = refresh_held(machine)) {
      take_listing({current});
      const auto state = current.find_own(hold_)->state;
      if (state == State::paused) return clean_up(current);
      if (state == State::passed) fail(ExitCode::failed, machine, "its deletion will not pause");
      if (link_.out_of_time())
        fail(ExitCode::deadline, machine, "it has not paused within --timeout");
      link_.pause(period);
    }
  }

  void serve_all() {
    const auto scope = request_.all_namespaces ? "" : link_.api.namespace_name();
    take_listing(machines_.list_held(scope, request_.selector));
    log_.info("serving", fmt::format("serving the machines with the hold {} in {}", hold_.key,
                                     scope.empty() ? "all namespaces" : "namespace " + scope));
    while (!link_.out_of_time()) {
      const auto* const next = queue_.next(sys::now());
      next != nullptr ? try_once(next->machine) : link_.pause(period);
      take_listing(machines_.list_held(scope, request_.selector));
    }
    if (const auto waiting = queue_.waiting(); !waiting.empty()) {
      throw Fatal(ExitCode::deadline,
                  "--timeout has passed, and still held are " + join(waiting, ", "));
    }
  }

 private:
  [[noreturn]] static void fail(ExitCode code, const Machine& machine, std::string_view why) {
    throw Fatal(code, fmt::format("machine {}: {}; the hold stays", machine.name, why));
  }

  static std::string vanished(const Machine& machine) {
    return fmt::format("machine {} vanished while it was held; check its clean-up by hand",
                       machine.name);
  }

  Machine refresh_held(const Machine& machine) {
    auto current = machines_.refresh(machine);
    if (!current) throw Fatal(ExitCode::failed, vanished(machine));
    machine::refuse_foreign_hold(*current, hold_);
    if (current->find_own(hold_) != nullptr) return std::move(*current);
    throw Fatal(ExitCode::failed, "someone else removed the hold from machine " + machine.name);
  }

  void take_listing(std::vector<Machine> listed) {
    const auto changes = queue_.update(std::move(listed), sys::now());
    for (const auto& [machine, state, failures, due] : changes.moved) {
      log_.write(state == State::passed ? LogLevel::warn : LogLevel::info, "state",
                 fmt::format("machine {} {}", machine.name, explain(state)),
                 {{"machine", machine.name}, {"state", to_string(state)}});
    }
    for (const auto& machine : changes.absent) {
      const report::Fields fields{{"machine", machine.name}};
      if (machines_.refresh(machine)) {
        log_.info("dropped", "machine " + machine.name + " is no longer ours to serve", fields);
      } else {
        log_.error("vanished", vanished(machine), fields);
      }
    }
  }

  void try_once(const Machine& machine) {
    const auto uid = machine.uid;
    try {
      clean_up(machine);
      queue_.forget(uid);
    } catch (const Fatal& error) {
      const auto pause = queue_.postpone(uid, sys::now());
      log_.error("failed", fmt::format("{}; next try in {}", error.what(), format_duration(pause)),
                 {{"machine", machine.name}});
    }
    view_.show();
  }

  void clean_up(const Machine& machine) {
    run_command(machine);
    const auto release = machines_.release(machine, hold_);
    if (release == machine::MachineClient::Release::vanished)
      throw Fatal(ExitCode::failed, vanished(machine));
    const bool released = release == machine::MachineClient::Release::released;
    const auto result = describe_hold(released ? "released" : "not_held", machine, hold_);
    log_.write(released ? LogLevel::info : LogLevel::warn, "released",
               fmt::format("machine {}: the command succeeded, and the hold {}", machine.name,
                           released ? "is released" : "had been removed by someone else"),
               result);
    if (request_.json) report::print_result(report::Json::object(result).text());
  }

  void run_command(const Machine& machine) {
    view_.hide();  // The command writes to the same terminal.
    log_.info("command",
              fmt::format("machine {}: running {}", machine.name, request_.command.front()),
              {{"machine", machine.name}});
    sys::ProgramOptions options{.timeout = request_.command_timeout,
                                .environment = machine::command_environment(machine)};
    if (request_.timeout) {
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(link_.deadline - sys::now());
      if (left <= 0s) fail(ExitCode::deadline, machine, "--timeout leaves no time for the command");
      options.timeout = std::min<Duration>(options.timeout.value_or(left), left);
    }
    if (const auto done = link_.runner.run(request_.command, options); !done) {
      fail(link_.out_of_time() ? ExitCode::deadline : ExitCode::failed, machine, done.error());
    }
  }

  report::Frame frame() const {
    std::vector<report::Row> rows;
    for (const auto& [machine, state, failures, due] : queue_.entries()) {
      rows.push_back({machine.name, std::string{to_string(state)}});
      if (failures > 0) rows.back().push_back(counted(failures, "failure"));
    }
    return {.phase = "hold",
            .note = "wait for a deletion to pause",
            .noun = "held machine",
            .count = rows.size(),
            .elapsed = link_.elapsed(),
            .limit = request_.timeout,
            .details = report::align(rows)};
  }

  const MachineRequest& request_;
  report::Log& log_;
  machine::Hold hold_;
  ClusterLink link_;
  machine::MachineClient machines_;
  machine::MachineQueue queue_;
  report::LiveView view_;
};

}  // namespace

int machine_hook(const MachineRequest& request, report::Log& log) {
  auto hold = or_fatal(machine::make_hold(request.hook), ExitCode::usage);
  // Better now than months later, with a deletion waiting.
  if (const int error = sys::check_executable(request.command.front())) {
    throw Fatal(ExitCode::failed,
                sys::system_error("cannot run " + request.command.front(), error).message +
                    "; check its name, its mode and PATH");
  }
  try {
    Hook hook{request, std::move(hold), log};
    request.name.empty() ? hook.serve_all() : hook.serve_one();
  } catch (const kube::Interrupted& interrupt) {
    log.info("interrupted",
             std::string{interrupt.what()} + "; each hold that is not released stays");
    // That is how a service is meant to end.
    return request.name.empty() ? 0 : status_for_signal(interrupt.signal());
  }
  return 0;
}

}  // namespace ebbtide::commands
