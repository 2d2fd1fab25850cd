#pragma once

#include "ebbtide/cli/command.hpp"
#include "ebbtide/cli/plan_options.hpp"
#include "ebbtide/init/options.hpp"

namespace ebbtide::cli {

/// What `run`, `drain`, `count` and `ready` have in common: options that make a Plan.
class PlanCommand : public Command {
 public:
  PlanCommand(Options& options, PlanFor command);
  PlanOptions& plan_options() { return plan_options_; }

 protected:
  int print_dry_run(const Plan& plan);

  Options& options_;
  PlanOptions plan_options_;
  bool dry_run_ = false;
};

class RunCommand final : public PlanCommand {
 public:
  explicit RunCommand(Options& options) : PlanCommand(options, PlanFor::run) {}

  void begin(report::Log& log) override;
  int execute(const Operands& operands, report::Log& log) override;
  /// Supervises as tini or dumb-init would with `init`, and adds the drain that the variables ask
  /// for. That init's flags take precedence over the variables.
  int execute_as(init::Options init, report::Log& log);

 private:
  int supervise(init::Options init, report::Log& log);
};

extern const CommandInfo& run_command;

/// Throws Fatal if a file or a program that `plan` names cannot be used. Whatever could fail at
/// the drain, months from now, should fail at the start.
void check_files(const Plan& plan);

}  // namespace ebbtide::cli
