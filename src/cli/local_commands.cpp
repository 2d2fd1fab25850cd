#include "ebbtide/cli/local_commands.hpp"

#include <unistd.h>

#include <fmt/format.h>

#include "ebbtide/base/http/credentials.hpp"
#include "ebbtide/base/report/live_view.hpp"
#include "ebbtide/base/sys/files.hpp"
#include "ebbtide/base/sys/rehearsal.hpp"
#include "ebbtide/cli/dry_run.hpp"
#include "ebbtide/commands/local.hpp"
#include "ebbtide/stop/drain/container.hpp"
#include "ebbtide/stop/init/inheritance.hpp"
#include "ebbtide/stop/plan/resolve.hpp"

namespace ebbtide::cli {
namespace {

bool in_kubernetes() {
  if (sys::is_rehearsal()) return sys::variable(sys::rehearsal_variable) != "other";
  return !sys::variable("KUBERNETES_SERVICE_HOST").empty();
}

void warn_of_times(const Settings& settings, const Plan& plan, report::Log& log) {
  if (settings.times.max_delay > plan.timing.max_delay) {
    const auto why = "settling ends at the deadline of " + format_duration(plan.timing.deadline);
    log.warn("max_delay", settings.refusal("--max-delay", why + "; raise --deadline").message);
  }
  const Timing& timing = plan.timing;
  if (settings.times.max_delay && settings.times.max_delay < timing.sleep) {
    const auto why = "it does not shorten the sleep of " + format_duration(timing.sleep);
    log.warn("max_delay", settings.refusal("--max-delay", why + "; give --sleep").message);
  }
  const bool sleeps_by_default = plan.in_kubernetes && !plan.is_worker && !settings.times.sleep;
  if (sleeps_by_default && timing.sleep < customary_sleep) {
    log.warn("sleep", fmt::format("the deadline leaves room for a sleep of only {}, not {}",
                                  format_duration(timing.sleep), format_duration(customary_sleep)));
  }
  if (timing.deadline >= no_deadline) return;
  // Outside a pod, only PID 1 can be sure that it is in a container.
  const auto platform = platform_for(settings.command, plan.in_kubernetes);
  const bool is_dry_run = settings.origin("--dry-run") != Origin::unset;
  if (platform == Platform::container && ::getpid() != 1 && !is_dry_run) return;
  const auto usual = default_grace_period(platform);
  if (plan.grace_period || !usual || plan.timing.grace_period() <= *usual) return;
  log.warn("grace_period",
           fmt::format("these times need a grace period of {}s, but {} kills after {}s by default; "
                       "state yours with --grace-period",
                       plan.timing.grace_period().count(),
                       platform == Platform::kubernetes ? "Kubernetes" : "Docker", usual->count()));
}

class DrainCommand final : public PlanCommand {
 public:
  explicit DrainCommand(Options& options) : PlanCommand(options, PlanFor::drain, commands::drain) {}

  void begin(report::Log& log) override {
    if (in_kubernetes()) drain::mirror_to_container_log(log);
  }

  /// The kubelet sends TERM as soon as a hook fails, while clients are still being sent to the pod.
  void after_error(report::Log& log) override {
    if (!in_kubernetes() || dry_run_) return;
    if (std::ranges::any_of(std::array{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}, ::isatty))
      return;
    log.warn("fallback",
             "so that this error costs no requests, ebbtide still settles and counts before it "
             "fails; it announces and signals nothing");
    commands::drain({}, resolve_fallback(plan_options_.settings()), log);
  }
};

int install(const Words& words, report::Log& log) { return commands::install(words.front(), log); }

constexpr auto local_table = std::to_array<CommandInfo>({
    {.name = "run",
     .operands = "[--] COMMAND...",
     .summary = "Be PID 1 for a server; drain it when asked to stop",
     .description =
         "Starts COMMAND, reaps orphans and forwards signals. When asked to stop, it keeps\n"
         "COMMAND serving for --sleep, waits for its clients, and then signals it once.\n"
         "The exit status is COMMAND's.",
     .example = "ebbtide run --preset auto --sleep 10s --grace-period 30s -- gunicorn app\n"
                "ebbtide run --url http://127.0.0.1:10080/status --map TERM:QUIT -- tidb-server",
     .create = create<RunCommand>,
     .reads_variables = true},
    {.name = "drain",
     .summary = "Drain a running server now, as a hook or by hand",
     .description =
         "Waits for --sleep, and then for the server's clients. It signals only when given\n"
         "both a target and a signal, and only once. Ctrl-C abandons the drain.",
     .example = "ebbtide drain --preset auto --sleep 10s --grace-period 30s\n"
                "ebbtide drain --preset pgbouncer --pidfile /run/pgbouncer.pid",
     .create = create<DrainCommand>,
     .reads_variables = true},
    {.name = "count",
     .summary = "Print the count that a drain would see now",
     .description = "Prints the count on standard output, and who is connected on standard error.\n"
                    "Changes nothing. Exits with 4 if the count is unknown.",
     .example = "ebbtide count --port 5432",
     .create = create<PlanCommand, PlanFor::count, commands::count>,
     .reads_variables = true},
    {.name = "ready",
     .summary = "A readiness probe that fails during a drain",
     .description = "Exits with 1 once --mark-file exists or --ready-url fails. Removes a mark\n"
                    "file that was left before the container restarted.",
     .example = "ebbtide ready --mark-file /tmp/draining",
     .create = create<PlanCommand, PlanFor::ready, commands::ready>,
     .reads_variables = true},
    {.name = "install",
     .operands = "DIR",
     .summary = "Copy this binary into a folder",
     .description = "Writes DIR/ebbtide, so that an init container can add it to any image.",
     .example = "ebbtide install /opt/ebbtide",
     .create = create<PlainCommand<install>>},
});

}  // namespace

constinit const CommandInfo& run_command = local_table.front();

std::span<const CommandInfo> local_commands() { return local_table; }

PlanCommand::PlanCommand(Options& options, PlanFor command, Action action)
    : options_(options), plan_options_(options, command), action_(std::move(action)) {
  options.group("Output");
  if (command == PlanFor::run || command == PlanFor::drain) {
    options.add("--dry-run", dry_run_, as_flag, "Print the plan, and do nothing").common();
  }
  if (command == PlanFor::drain || command == PlanFor::count) {
    declare_json(options, plan_options_.fields().values.json).common();
  }
}

int PlanCommand::execute(const Operands& /*operands*/, report::Log& log) {
  Settings& fields = plan_options_.fields();
  fields.is_attended = fields.command == PlanFor::drain && report::LiveView::suits(log) &&
                       ::isatty(STDIN_FILENO) != 0;
  const auto [settings, plan] = plan_options_.make_plan(in_kubernetes(), log);
  const bool stops = settings.command == PlanFor::run || settings.command == PlanFor::drain;
  if (stops) warn_of_times(settings, plan, log);
  if (dry_run_) return print(describe_dry_run(options_, settings, plan));
  check_files(plan);
  return action_(settings, plan, log);
}

void RunCommand::begin(report::Log& /*log*/) {
  // As early as possible, because the kernel discards a signal that PID 1 does not yet expect.
  init::hold_all_signals();
}

int RunCommand::execute(const Operands& operands, report::Log& log) {
  if (operands.command.empty() && !dry_run_) refuse_operands(run_command, "COMMAND is missing");
  return supervise({.command = operands.command, .log = supervisor_log(log, LogLevel::debug)}, log);
}

int RunCommand::execute_as(init::InitOptions init, report::Log& log) {
  auto& map = plan_options_.fields().values.signals.map;
  map.insert(map.end(), init.signals.map.begin(), init.signals.map.end());
  init.leftovers = init::LeftoverPolicy::stop;
  init.subreaper = true;
  init.leave_directory = false;  // The plan's paths may be relative.
  return supervise(std::move(init), log);
}

int RunCommand::supervise(init::InitOptions init, report::Log& log) {
  action_ = [&](const Settings& settings, const Plan& plan, report::Log& /*log*/) {
    options_ = Options{};  // A wrapper stays for months, and has no more use for the declarations.
    init.signals = plan.signals;
    init.group |= plan.group;
    std::ranges::copy(plan.success_exits, std::back_inserter(init.success_exits));
    init.final_signal = plan.final_signal;
    return commands::run(init, settings, plan, log);
  };
  return PlanCommand::execute({}, log);
}

init::SupervisorLog supervisor_log(report::Log& log, std::optional<LogLevel> trace) {
  const auto at = [&log](LogLevel level) {
    return [&log, level](const std::string& text) { log.write(level, "init", text); };
  };
  init::SupervisorLog output{.error = at(LogLevel::error), .warn = at(LogLevel::warn)};
  if (trace >= log.options().level) output.trace = at(*trace);
  return output;
}

void check_files(const Plan& plan) {
  or_fatal(http::check_files(plan.http), ExitCode::failed);
  for (const auto& source : plan.sources) sys::require_executable("--count-exec", source.program);
  for (const auto& call : plan.notify_calls) sys::require_executable("--notify-exec", call.program);
  for (const auto& call : plan.stop_calls) sys::require_executable("--stop-exec", call.program);
}

}  // namespace ebbtide::cli
