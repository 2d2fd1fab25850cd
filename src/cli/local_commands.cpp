#include "ebbtide/cli/local_commands.hpp"

#include <unistd.h>

#include <fmt/format.h>

#include "ebbtide/cli/dry_run.hpp"
#include "ebbtide/cli/variables.hpp"
#include "ebbtide/commands/local.hpp"
#include "ebbtide/drain/container.hpp"
#include "ebbtide/http/credentials.hpp"
#include "ebbtide/init/inheritance.hpp"
#include "ebbtide/sys/files.hpp"

namespace ebbtide::cli {
namespace {

/// `log` must outlive the result.
init::Options make_init_options(const Plan& plan, CommandLine command, report::Log& log) {
  init::Options options{.command = std::move(command),
                        .signals = plan.signals,
                        .group = plan.group,
                        .success_exits = plan.success_exits,
                        .final_signal = plan.final_signal};
  options.log.error = [&log](const std::string& text) { log.error("init", text); };
  options.log.warn = [&log](const std::string& text) { log.warn("init", text); };
  if (log.options().level == LogLevel::debug) {
    options.log.trace = [&log](const std::string& text) { log.debug("init", text); };
  }
  return options;
}

/// Adds another init's rewrites to `plan`, and to every plan that is later made from it.
void add_rewrites(Plan& plan, const std::vector<Rewrite>& rewrites, bool keep_stop_requests) {
  auto& rules = plan.signals;
  rules.map.insert(rules.map.end(), rewrites.begin(), rewrites.end());
  if (!keep_stop_requests) rules.stop_on = rules.default_stop_requests();
  plan.with_preset = [=, replan = std::move(plan.with_preset)](const Preset& preset) {
    auto other = replan(preset);
    if (other) add_rewrites(*other, rewrites, keep_stop_requests);
    return other;
  };
}

void warn_of_overrun(const Plan& plan, Platform platform, report::Log& log) {
  const auto usual = default_grace_period(platform);
  if (plan.grace_period || !usual || plan.timing.grace_period() <= *usual) return;
  log.warn("grace_period",
           fmt::format("these times need a grace period of {}s, but {} kills after {}s by default; "
                       "state yours with --grace-period",
                       plan.timing.grace_period().count(),
                       platform == Platform::kubernetes ? "Kubernetes" : "Docker", usual->count()));
}

bool is_on_terminal() {
  return ::isatty(STDIN_FILENO) == 1 || ::isatty(STDOUT_FILENO) == 1 ||
         ::isatty(STDERR_FILENO) == 1;
}

class DrainCommand final : public PlanCommand {
 public:
  explicit DrainCommand(Options& options) : PlanCommand(options, PlanFor::drain) {}

  void begin(report::Log& log) override {
    if (in_kubernetes()) drain::mirror_to_container_log(log);
  }

  int execute(const Operands& /*operands*/, report::Log& log) override {
    const auto plan = make_plan(in_kubernetes());
    if (plan.in_kubernetes) warn_of_overrun(plan, Platform::kubernetes, log);
    if (is_dry_run()) return print_dry_run(plan);
    check_files(plan);
    // A drain can fail to find its target, before it starts, or to print --json, after it has
    // ended.
    may_have_drained_ = plan.json;
    return commands::drain(plan, log);
  }

  /// The kubelet sends TERM as soon as a hook fails, while clients are still being sent to the pod.
  void after_error(report::Log& log) override {
    if (!in_kubernetes() || is_on_terminal() || is_dry_run() || may_have_drained_) return;
    log.warn("fallback",
             "so that this error costs no requests, ebbtide still settles and counts before it "
             "fails; it announces and signals nothing");
    commands::drain(make_fallback_plan(), log);
  }

 private:
  bool may_have_drained_ = false;
};

/// `count` or `ready`, which look once and change nothing.
class QueryCommand final : public PlanCommand {
 public:
  using Query = int (*)(const Plan&, report::Log&);

  QueryCommand(Options& options, PlanFor command, Query query)
      : PlanCommand(options, command), query_(query) {}

  int execute(const Operands& /*operands*/, report::Log& log) override {
    const auto plan = make_plan(in_kubernetes());
    check_files(plan);
    return query_(plan, log);
  }

 private:
  Query query_;
};

class InstallCommand final : public Command {
 public:
  explicit InstallCommand(Options& /*options*/) {}

  int execute(const Operands& operands, report::Log& log) override {
    return commands::install(operands.words.front(), log);
  }
};

constexpr auto local_table = std::to_array<CommandInfo>({
    {.name = "run",
     .operands = "[--] COMMAND...",
     .summary = "Be PID 1 for a server; drain it when asked to stop",
     .description = "Starts COMMAND, reaps orphans and forwards signals. A stop request begins a\n"
                    "drain, and every time counts from it. The exit status is COMMAND's.",
     .example = "ebbtide run --preset nginx -- nginx -g 'daemon off;'",
     .create = create<RunCommand>,
     .reads_variables = true},
    {.name = "drain",
     .summary = "Drain a running server now, as a hook or by hand",
     .description = "Waits for the server's clients to leave. It signals only when given both a\n"
                    "target and a signal, and only once. Ctrl-C abandons the drain.",
     .example = "ebbtide drain --preset pgbouncer --pidfile /run/pgbouncer.pid",
     .create = create<DrainCommand>,
     .reads_variables = true},
    {.name = "count",
     .summary = "Print the count that a drain would see now",
     .description = "Prints the count on standard output, and who is connected on standard error.\n"
                    "Changes nothing. Exits with 4 if the count is unknown.",
     .example = "ebbtide count --port 5432",
     .create = create<QueryCommand, PlanFor::count, commands::count>,
     .reads_variables = true},
    {.name = "ready",
     .summary = "A readiness probe that fails during a drain",
     .description = "Exits with 1 once --mark-file exists or --ready-url fails. Removes a mark\n"
                    "file that was left before the container restarted.",
     .example = "ebbtide ready --mark-file /tmp/draining",
     .create = create<QueryCommand, PlanFor::ready, commands::ready>,
     .reads_variables = true},
    {.name = "install",
     .operands = "DIR",
     .summary = "Copy this binary into a folder",
     .description = "Writes DIR/ebbtide, so that an init container can add it to any image.",
     .example = "ebbtide install /opt/ebbtide",
     .create = create<InstallCommand>},
});

}  // namespace

constinit const CommandInfo& run_command = local_table.front();

std::span<const CommandInfo> local_commands() { return local_table; }

PlanCommand::PlanCommand(Options& options, PlanFor command)
    : options_(options), command_(command), plan_options_(options, command) {
  options.group("Output");
  if (command == PlanFor::run || command == PlanFor::drain) {
    options.add("--dry-run", dry_run_, as_flag, "Print the plan, and do nothing");
  }
  if (command == PlanFor::drain || command == PlanFor::count) {
    options.add("--json", json_, as_flag, "Print the result as JSON on standard output");
  }
}

Plan PlanCommand::make_plan(bool in_kubernetes) {
  auto plan = plan_options_.make_plan(in_kubernetes);
  plan.json = json_;
  return plan;
}

int PlanCommand::print_dry_run(const Plan& plan) const {
  options_.find(dry_run_)->unset();  // It is not one of the plan's values.
  report::print_result(describe_dry_run(options_, plan, command_ == PlanFor::run));
  return 0;
}

void RunCommand::begin(report::Log& /*log*/) {
  // As early as possible, because the kernel discards a signal that PID 1 does not yet expect.
  init::hold_all_signals();
}

int RunCommand::execute(const Operands& operands, report::Log& log) {
  if (operands.command.empty() && !is_dry_run()) refuse_operands(run_command, "COMMAND is missing");
  const auto plan = make_plan(in_kubernetes());
  return supervise(make_init_options(plan, operands.command, log), plan, log);
}

int RunCommand::execute_as(init::Options init, report::Log& log) {
  auto plan = make_plan(in_kubernetes());
  add_rewrites(plan, init.signals.map, plan_options().has_stop_requests());
  init.signals = plan.signals;
  init.group |= plan.group;
  init.success_exits.insert(init.success_exits.end(), plan.success_exits.begin(),
                            plan.success_exits.end());
  init.final_signal = plan.final_signal;
  init.leftovers = init::LeftoverPolicy::stop;
  init.subreaper = true;
  init.leave_directory = false;  // The plan's paths may be relative.
  return supervise(init, plan, log);
}

int RunCommand::supervise(const init::Options& init, const Plan& plan, report::Log& log) {
  // Outside a pod, only PID 1 can be sure that it is in a container.
  if (plan.in_kubernetes || ::getpid() == 1 || is_dry_run()) {
    warn_of_overrun(plan, plan.in_kubernetes ? Platform::kubernetes : Platform::container, log);
  }
  if (is_dry_run()) return print_dry_run(plan);
  check_files(plan);
  release_options();
  return commands::run(init, plan, log);
}

void check_files(const Plan& plan) {
  or_fatal(http::check_files(plan.http), ExitCode::failed);
  const auto check_program = [](std::string_view option, const CommandLine& program) {
    const int error = program.empty() ? 0 : sys::check_executable(program.front());
    if (error == 0) return;
    const auto problem = sys::system_error(fmt::format("{} {}", option, program.front()), error);
    throw Fatal(ExitCode::failed, problem.message + "; check its name, its mode and PATH");
  };
  check_program("--count-exec", plan.count_exec);
  check_program("--notify-exec", plan.notify_exec);
}

}  // namespace ebbtide::cli
