#include "ebbtide/cli/main.hpp"

#include <fmt/format.h>

#include "ebbtide/cli/cluster_commands.hpp"
#include "ebbtide/cli/completion.hpp"
#include "ebbtide/cli/dry_run.hpp"
#include "ebbtide/cli/help.hpp"
#include "ebbtide/cli/other_inits.hpp"
#include "ebbtide/cli/planning.hpp"
#include "ebbtide/commands/local.hpp"
#include "ebbtide/core/suggest.hpp"
#include "ebbtide/core/text.hpp"
#include "ebbtide/drain/container.hpp"
#include "ebbtide/http/credentials.hpp"
#include "ebbtide/init/inheritance.hpp"
#include "ebbtide/sys/files.hpp"

namespace ebbtide::cli {
namespace {

using Words = std::vector<std::string>;

bool in_kubernetes() { return !sys::variable("KUBERNETES_SERVICE_HOST").empty(); }
bool asks_for_help(std::string_view word) { return word == "--help" || word == "-h"; }

int print(std::string_view text) {
  report::print_result(text);
  return 0;
}

/// Removes the command's name from `words`. Returns null if only its first word is there.
const Command* take_command(Words& words) {
  const auto second = words.size() > 1 && !words[1].starts_with('-') ? words[1] : "";
  Words firsts;
  Words seconds;
  for (const auto& command : all_commands()) {
    const auto [head, tail] = cut(command.name, ' ');
    firsts.emplace_back(head);
    if (head != words[0]) continue;
    seconds.emplace_back(tail);
    if (!tail.empty() && tail != second) continue;
    words.erase(words.begin(), words.begin() + (tail.empty() ? 1 : 2));
    return &command;
  }
  if (seconds.empty()) {
    usage_error(fmt::format("{} is not a command{}; see `ebbtide --help`", words[0],
                            did_you_mean(words[0], firsts)));
  }
  if (words.size() > 1 && asks_for_help(words[1])) return nullptr;
  usage_error(fmt::format(
      "{} needs a command{}; choose from {}", words[0],
      second.empty() ? "" : ", and " + second + " is none" + did_you_mean(second, seconds),
      join(seconds, ", ")));
}

void check_operands(const Command& command, const Operands& operands, bool dry_run) {
  const auto first = cut(command.operands, ' ').first;
  const std::size_t most = first.empty() || command.id == run ? 0 : 1;
  const auto usage = fmt::format("write `ebbtide {} [OPTIONS]{}{}`", command.name,
                                 first.empty() ? "" : " ", command.operands);
  if (operands.words.size() > most)
    usage_error(fmt::format("{} is one word too many; {}", operands.words[most], usage));
  if (operands.words.empty() ? most > 0 && !first.starts_with('[') : operands.words[0].empty()) {
    usage_error(fmt::format("{} is missing; {}", first, usage));
  }
  if (command.operands.ends_with("COMMAND...") && operands.command.empty() && !dry_run) {
    usage_error("COMMAND is missing; " + usage);
  }
}

void read_variables_and_open_log(Settings& settings, report::Log& log) {
  const auto warnings =
      (settings.command() & with_variables) != 0 ? settings.read_variables(environ) : Words{};
  log.configure(make_log_options(settings));
  for (const auto& warning : warnings) log.warn("variable", warning);
}

/// Whatever could fail at the drain, months from now, should fail at the start.
void check_files(const Plan& plan) {
  or_fatal(http::check_files(plan.http), ExitCode::failed);
  for (const auto* const program : {&plan.count_exec, &plan.notify_exec}) {
    const int error = program->empty() ? 0 : sys::check_executable(program->front());
    if (error == 0) continue;
    const auto what = fmt::format("--{}-exec {}", program == &plan.count_exec ? "count" : "notify",
                                  program->front());
    throw Fatal(ExitCode::failed,
                sys::system_error(what, error).message + "; check its name, its mode and PATH");
  }
}

int run_local_command(Settings& settings, Operands operands, report::Log& log) {
  const auto plan = make_plan(settings, in_kubernetes());
  if (settings.flag("dry-run")) return print(describe_dry_run(settings, plan));
  check_files(plan);
  if (settings.command() == drain) return commands::drain(plan, log);
  if (settings.command() == count) return commands::count(plan, log);
  if (settings.command() == ready) return commands::ready(plan, log);
  return commands::run(make_init_options(plan, std::move(operands.command), log), plan, log);
}

int run_as_ebbtide(Words words, report::Log& log) {
  if (words.empty()) usage_error("a command is missing; see `ebbtide --help`");
  if (words[0] == "--version" || words[0] == "version")
    return print(fmt::format("ebbtide {}", version()));
  if (words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  if (asks_for_help(words[0])) return print(overview());
  const auto* const command = take_command(words);
  if (command == nullptr) return print(overview(words[0]));
  // As early as can be: PID 1 loses a signal that comes sooner, and a hook's errors are lost too.
  if (command->id == run) init::hold_all_signals();
  if (command->id == drain && in_kubernetes()) drain::mirror_to_container_log(log);

  Settings settings{command->id};
  auto operands = parse_arguments(*command, std::move(words), settings);
  if (settings.flag("help")) return print(help_for(*command));
  read_variables_and_open_log(settings, log);
  check_operands(*command, operands, settings.flag("dry-run"));
  if ((command->id & with_variables) != 0)
    return run_local_command(settings, std::move(operands), log);
  if (command->id == install) return commands::install(operands.words.front(), log);
  if (command->id == manual) return print(man_page());
  if (command->id == completion) return print(completion_script(operands.words.front()));
  return run_cluster_command(settings, operands, log);
}

/// Adds the drain of `plan` to another init's behaviour. Its flags beat the variables.
void add_drain(init::Options& options, const Plan& plan, bool stop_on_is_given) {
  auto rules = plan.signals;
  rules.map.insert(rules.map.end(), options.signals.map.begin(), options.signals.map.end());
  if (!stop_on_is_given) rules.stop_on = rules.default_stop_requests();
  options.signals = std::move(rules);
  options.group |= plan.group;
  options.success_exits.insert(options.success_exits.end(), plan.success_exits.begin(),
                               plan.success_exits.end());
  options.final_signal = plan.final_signal;
  options.leftovers = init::LeftoverPolicy::stop;
  options.subreaper = true;
  options.leave_directory = false;  // The plan's paths may be relative.
}

int run_as_other_init(bool is_tini, std::span<char*> arguments, report::Log& log) {
  init::hold_all_signals();
  Settings settings{run};
  read_variables_and_open_log(settings, log);
  const bool drains = !settings.all().empty();
  auto options =
      is_tini ? translate_tini(arguments, drains, log) : translate_dumb_init(arguments, log);
  if (!options) return 0;
  if (!drains) return commands::run(*options, {}, log);
  auto plan = make_plan(settings, in_kubernetes());
  add_drain(*options, plan, settings.find("stop-on") != nullptr);
  plan.signals = options->signals;
  if (settings.flag("dry-run")) return print(describe_dry_run(settings, plan));
  check_files(plan);
  return commands::run(*options, plan, log);
}

}  // namespace

int main(std::span<char*> arguments) {
  init::reserve_standard_streams();
  // A log that is closed or full is no reason to die.
  sys::block({SIGPIPE, SIGXFSZ});
  report::Log log;
  try {
    const auto name = arguments.empty() ? "" : base_name(arguments[0]);
    const bool is_tini = name == "tini" || name.starts_with("tini-") || name == "docker-init";
    if (is_tini || name.starts_with("dumb-init")) return run_as_other_init(is_tini, arguments, log);
    return run_as_ebbtide({arguments.begin() + (arguments.empty() ? 0 : 1), arguments.end()}, log);
  } catch (const Fatal& error) {
    log.error("error", error.what());
    return static_cast<int>(error.code());
  } catch (const std::exception& error) {
    log.last_resort(error.what(), "; cannot go on");
    return static_cast<int>(ExitCode::failed);
  }
}

}  // namespace ebbtide::cli
