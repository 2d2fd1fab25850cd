#pragma once

#include "ebbtide/cli/command.hpp"
#include "ebbtide/cli/plan_options.hpp"
#include "ebbtide/stop/init/options.hpp"

namespace ebbtide::cli {

/// `run`, `drain`, `count` or `ready`: it makes a Plan of its options, and gives that to `action`.
class PlanCommand : public Command {
 public:
  using Action = std::function<int(const Settings&, const Plan&, report::Log&)>;

  PlanCommand(Options& options, PlanFor command, Action action);
  PlanOptions& plan_options() { return plan_options_; }
  int execute(const Operands& operands, report::Log& log) override;

 protected:
  Options& options_;
  PlanOptions plan_options_;
  Action action_;
  bool dry_run_ = false;
};

class RunCommand final : public PlanCommand {
 public:
  explicit RunCommand(Options& options) : PlanCommand(options, PlanFor::run, {}) {}

  void begin(report::Log& log) override;
  int execute(const Operands& operands, report::Log& log) override;
  /// Supervises as tini or dumb-init would with `init`, and adds the drain that the variables ask
  /// for. That init's flags take precedence over the variables.
  int execute_as(init::InitOptions init, report::Log& log);

 private:
  int supervise(init::InitOptions init, report::Log& log);
};

/// Where the supervisor's messages go. Its trace has the level `trace`, or is left out.
init::SupervisorLog supervisor_log(report::Log& log, std::optional<LogLevel> trace);

extern const CommandInfo& run_command;

/// Throws Fatal if a file or a program that `plan` names cannot be used. Whatever could fail at
/// the drain, months from now, should fail at the start.
void check_files(const Plan& plan);

}  // namespace ebbtide::cli
