// The options of `ebbtide rehearse`.

#include <algorithm>

#include <fmt/format.h>

#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/sys/files.hpp"
#include "ebbtide/cli/command_line.hpp"
#include "ebbtide/cli/local_commands.hpp"
#include "ebbtide/commands/local.hpp"
#include "ebbtide/stop/plan/resolve.hpp"

namespace ebbtide::cli {
namespace {

using rehearse::ClientKind;

Result<Duration> parse_bounded_time(std::string_view text) {
  auto time = parse_duration(text);
  if (!time || *time <= rehearse::longest_time) return time;
  return Error{"it is too long; give at most " + format_duration(rehearse::longest_time)};
}

Result<Signal> parse_stop_signal(std::string_view text) {
  auto signal = parse_signal(text);
  if (signal && *signal == no_signal) return Error{"a stop needs a signal; name one such as TERM"};
  return signal;
}

Result<std::string> parse_method(std::string_view text) {
  auto method = to_upper(trim(text));
  const auto is_letter = [](char c) { return c >= 'A' && c <= 'Z'; };
  if (!method.empty() && std::ranges::all_of(method, is_letter)) return method;
  return Error{"not a method; name one such as POST"};
}

/// `@FILE` stands for what is in that file, as it does for curl.
Result<std::string> parse_data(std::string_view text) {
  if (!text.starts_with('@')) return std::string{text};
  const std::string path{text.substr(1)};
  auto data = sys::read_file(path, 16 << 20);
  return data ? data : data.failure().with_context("cannot read " + path);
}

/// How a platform stops a server unless it is configured otherwise. docs/platforms.md explains it.
struct PlatformHabits {
  std::string_view name;
  Duration grace_period;
  Duration lag;
};
constexpr auto platforms = std::to_array<PlatformHabits>({{"kubernetes", 30s, 2s},
                                                          {"docker", 10s, 0s},
                                                          {"ecs", 30s, 0s},
                                                          {"systemd", 90s, 0s},
                                                          {"swarm", 10s, 0s},
                                                          {"nomad", 5s, 2s}});

constexpr auto forms = std::to_array<Named<bool>>({{"wrapper", false}, {"hook", true}});
constexpr auto client_kinds = std::to_array<Named<ClientKind>>(
    {{"new", ClientKind::fresh}, {"pooled", ClientKind::pooled}, {"pinned", ClientKind::pinned}});

constexpr Parser<Duration> as_bounded_time{parse_bounded_time, format_duration};
constexpr Parser<Signal> as_stop_signal{parse_stop_signal, signal_name};
constexpr Parser<std::string> as_method{parse_method};
constexpr Parser<std::string> as_data{parse_data, nullptr, {.redact = redact_all}};
// A URL may hold a comma.
constexpr Parser<std::string> as_load{
    parse_text, nullptr, {.redact = redact_url, .separators = " \n"}};

constexpr std::string_view hook_group = "With --form hook";

class RehearseCommand final : public Command {
 public:
  explicit RehearseCommand(Options& options)
      : options_(options), plan_options_(declare(options), PlanFor::run) {
    auto& to = plan_options_.fields().values;
    // clang-format off
    options.group(hook_group);
    declare_target(options, to.target, false);
    options.add("--wait-exit", to.wait_exit, as_flag, "Wait for the target to exit, even with no signal");
    declare_json(options, rehearsal_.json).common();
    // clang-format on
  }

  int execute(const Operands& operands, report::Log& log) override {
    check_load();
    const bool in_pod = platform_->name == "kubernetes";
    if (rehearsal_.as_hook && !in_pod) usage_error("--form hook needs --platform kubernetes");
    plan_options_.fields().command = rehearsal_.as_hook ? PlanFor::drain : PlanFor::run;
    const auto [settings, plan] = plan_options_.make_plan(in_pod, log);
    rehearsal_.command = operands.command;
    rehearsal_.passed_on = words_to_pass_on();
    rehearsal_.plan = plan;
    // That socket is the status page's. The load goes to the port in its URL.
    rehearsal_.plan.http.unix_socket.clear();
    rehearsal_.grace_period = plan.grace_period.value_or(platform_->grace_period);
    rehearsal_.plain_sleep = compare_with_.value_or(plan.timing.sleep);
    rehearsal_.lag = lag_.value_or(platform_->lag);
    rehearsal_.as_pid_1 = platform_->name != "systemd";
    if (rehearsal_.grace_period > rehearse::longest_time) {
      usage_error("--grace-period is too long for a rehearsal; give at most " +
                  format_duration(rehearse::longest_time));
    }
    for (const auto* const limit : {"--max-delay", "--deadline"}) {
      if (settings.origin(limit) != Origin::unset) rehearsal_.given_limits.emplace_back(limit);
    }
    // Outside a pod there is no sleep to compare with, unless one is given.
    if (!in_pod && rehearsal_.plain_sleep == 0s)
      std::erase(rehearsal_.methods, rehearse::Method::sleep);
    if (no_compare_) rehearsal_.methods = {rehearse::Method::ebbtide};
    check_files(plan);
    return commands::rehearse(rehearsal_, log);
  }

 private:
  /// Declares the options that the help shows before those of `run`.
  Options& declare(Options& options) {
    // clang-format off
    options.group("Rehearsal");
    options.add("--load URL", rehearsal_.urls, as_load, "Ask for this URL of the server, on this machine").common();
    options.add("--load-method METHOD", rehearsal_.method, as_method, "As curl's -X").default_is("GET, or POST with data").common();
    options.add("--load-data TEXT", rehearsal_.data, as_data, "The body of each request, or @FILE").common();
    options.add("--load-exec PROGRAM", rehearsal_.program, as_program, "Run this client again and again; no shell").common();
    options.add("--form FORM", rehearsal_.as_hook, one_of<forms>, "wrapper or hook").common();
    options.add("--platform NAME", platform_, row_of<platforms>, "Whose defaults to take").default_is("kubernetes");
    options.add("--clients KIND", rehearsal_.clients, one_of<client_kinds>, "The kinds of client").common();
    options.add("--rate N", rehearsal_.rate, as_number<unsigned, 1, rehearse::highest_rate>, "Requests a second, from all clients");
    options.add("--lag TIME", lag_, as_bounded_time, "The balancer lets go this late").default_is("pod 2s").common();
    options.add("--stop-signal SIGNAL", rehearsal_.stop_signal, as_stop_signal, "The image's STOPSIGNAL");
    options.add("--start-timeout TIME", rehearsal_.start_timeout, as_bounded_time, "Wait this long for the server");
    options.add("--compare-with TIME", compare_with_, as_bounded_time, "The sleep of the sleep run").default_is("--sleep");
    options.add("--no-compare", no_compare_, as_flag, "Skip the bare run and the sleep run");
    // clang-format on
    return options;
  }

  void check_load() const {
    if (rehearsal_.urls.size() > rehearse::most_urls) {
      usage_error(fmt::format("--load takes at most {} URLs", rehearse::most_urls));
    }
    if (!rehearsal_.urls.empty()) return;
    if (rehearsal_.program.empty()) {
      usage_error(
          "--load is missing; give a URL of the server, as --load http://127.0.0.1:8080/, "
          "or a client with --load-exec");
    }
    if (rehearsal_.data || !rehearsal_.method.empty()) {
      usage_error("--load-method and --load-data need a URL; give it with --load");
    }
  }

  /// The words after `ebbtide`. It is a usage error if that command lacks one of the options.
  Words words_to_pass_on() const {
    Words words = plan_options_.as_words();
    words.insert(words.begin(), rehearsal_.as_hook ? "drain" : "run");
    for (const auto& option : options_.all()) {
      if (option.group != hook_group || option.origin != Origin::flag) continue;
      words.push_back(fmt::format("{}={}", option.name, option.texts.back()));
    }
    if (const auto parsed = parse_command_line(words)->parsed; !parsed) {
      usage_error(fmt::format("{}; leave it out, or give --form {}", cut(parsed.error(), ';').first,
                              rehearsal_.as_hook ? "wrapper" : "hook"));
    }
    return words;
  }

  const Options& options_;
  rehearse::RehearsalOptions rehearsal_;
  const PlatformHabits* platform_ = platforms.data();
  std::optional<Duration> lag_;
  std::optional<Duration> compare_with_;
  bool no_compare_ = false;
  PlanOptions plan_options_;
};

constexpr auto rehearse_table = std::to_array<CommandInfo>({
    {.name = "rehearse",
     .operands = "[--] COMMAND...",
     .summary = "Stop a server under load, and count what is lost",
     .description = "Stops COMMAND under load as a kubelet would: bare, after a sleep, and with\n"
                    "ebbtide. Exits with 3 if that last run lost a request, crashed or got KILL.",
     .example = "ebbtide rehearse --load http://127.0.0.1:3000/ --preset auto -- node app.js",
     .create = create<RehearseCommand>,
     .reads_variables = true},
});

}  // namespace

std::span<const CommandInfo> rehearse_commands() { return rehearse_table; }

}  // namespace ebbtide::cli
