#include "ebbtide/cli/planning.hpp"

#include <fmt/format.h>

#include "ebbtide/core/exit.hpp"
#include "ebbtide/core/text.hpp"
#include "ebbtide/http/url.hpp"

namespace ebbtide::cli {
namespace {

Result<Duration> parse_period(std::string_view text) {
  auto duration = parse_duration(text);
  if (duration && *duration < 1ms) return Error{"it is too short; give at least 1ms"};
  return duration;
}

Result<pid_t> parse_pid(std::string_view text) {
  const auto pid = parse_integer<pid_t>(trim(text));
  if (!pid || *pid <= 0) return Error{"not a process ID; write a number from 1 up"};
  return *pid;
}

Result<int> parse_status(std::string_view text) {
  if (const auto status = parse_integer<std::uint8_t>(trim(text))) return int{*status};
  return Error{"not an exit status; write a number from 0 to 255"};
}

Result<Count> parse_threshold(std::string_view text) {
  if (const auto count = parse_integer<Count>(trim(text))) return *count;
  return Error{"not a count; write a whole number from 0 up"};
}

Result<Signal> parse_incoming_signal(std::string_view text) {
  auto signal = parse_signal(text);
  if (signal &&
      (*signal == no_signal || *signal == SIGKILL || *signal == SIGSTOP || *signal == SIGCHLD)) {
    return Error{signal_name(*signal) + " is never forwarded; name a signal such as TERM"};
  }
  return signal;
}

Result<Rewrite> parse_rewrite(std::string_view text) {
  if (!contains(text, ":")) return Error{"not FROM:TO; write it as TERM:QUIT"};
  const auto from = parse_incoming_signal(cut(text, ':').first);
  const auto to = parse_signal(cut(text, ':').second);
  if (!from || !to) return Error{from ? to.error() : from.error()};
  return Rewrite{*from, *to};
}

/// Turns a check into a parser that keeps the text.
template <auto check>
Result<std::string> checked(const std::string& text) {
  if (const auto valid = check(text); !valid) return Error{valid.error()};
  return text;
}

void plan_http(const Settings& settings, Plan& plan) {
  plan.http = {.cacert = {settings.text("cacert")},
               .cert = {settings.text("cert")},
               .key = {settings.text("key")},
               .insecure = settings.flag("insecure"),
               .resolve = settings.list("resolve", checked<http::check_resolve>),
               .unix_socket = settings.text("unix-socket"),
               .headers = settings.list("header", checked<http::check_header>),
               .token_file = settings.text("token-file")};
  if (!plan.http.key.empty() && plan.http.cert.empty())
    usage_error("--key needs --cert; give both");
  const bool tls = plan.http.insecure || !plan.http.cacert.empty() || !plan.http.cert.empty();
  const auto url_of = [&](std::string_view name) {
    auto url = settings.one(name, checked<http::parse_url>).value_or("");
    if (tls && !url.empty() && settings.find(name)->origin == Origin::preset) url.insert(4, "s");
    return url;
  };
  plan.url = url_of("url");
  plan.ready_url = url_of("ready-url");
  plan.notify_url = url_of("notify-url");
  plan.probe_timeout = settings.one("probe-timeout", parse_period).value_or(plan.probe_timeout);
}

SourceKind choose_source(const Settings& settings, const Plan& plan) {
  constexpr std::array pages{SourceKind::json, SourceKind::prometheus, SourceKind::nginx};
  const auto format = settings.choice("format");
  const auto* const metric = settings.find("metric");
  const auto* const part = metric != nullptr ? metric : settings.find("field");
  if (plan.url.empty()) {
    const auto* const stray = format ? settings.find("format") : part;
    // A flag may have replaced the page that the variables describe.
    if (stray != nullptr && (plan.count_exec.empty() || stray->origin == Origin::flag)) {
      stray->refuse(stray->values.back(), "it describes a status page; give its --url too");
    }
    return plan.count_exec.empty() ? SourceKind::kernel : SourceKind::program;
  }
  const auto implied = metric != nullptr ? SourceKind::prometheus : SourceKind::json;
  const auto source = format ? pages.at(*format) : implied;
  if (part != nullptr && source != implied) {
    part->refuse(part->values.back(),
                 fmt::format("--format {} has none; give only one", to_string(source)));
  }
  if (source == SourceKind::prometheus && metric == nullptr) {
    usage_error("--format prometheus needs a metric; name it with --metric");
  }
  return source;
}

void plan_count(const Settings& settings, Plan& plan) {
  plan.count_exec = settings.one("count-exec", split_words).value_or(CommandLine{});
  plan.field =
      settings.one("field", parse_field).value_or(FieldPath{{"connections"}, "/connections"});
  plan.metric = settings.one("metric", parse_selector).value_or(Series{});
  plan.source = choose_source(settings, plan);
  plan.kernel = {.ports = settings.list("port", parse_port),
                 .ignore_ports = settings.list("ignore-port", parse_port),
                 .ignore_peers = settings.list("ignore-peer", parse_cidr),
                 .ignore_idle = settings.one("ignore-idle", parse_period)};
  plan.wait_for = static_cast<WaitFor>(settings.choice("wait-for").value_or(0));
  plan.interval = settings.one("interval", parse_period).value_or(plan.interval);
  plan.threshold = settings.one("threshold", parse_threshold).value_or(0);
}

void plan_timing(const Settings& settings, Plan& plan) {
  GivenTiming given{.delay = settings.one("delay", parse_duration),
                    .settle = settings.one("settle", parse_duration),
                    .max_delay = settings.one("max-delay", parse_duration),
                    .deadline = settings.one("deadline", parse_duration),
                    .exit_timeout = settings.one("exit-timeout", parse_duration)};
  const auto elsewhere = settings.command() == run ? Platform::container : Platform::host;
  plan.timing =
      or_fatal(resolve_timing(given, plan.in_kubernetes ? Platform::kubernetes : elsewhere),
               ExitCode::usage);
  plan.portless_timing = plan.timing;
  plan.portless_timing.delay = given.delay.value_or(0s);
  plan.portless_timing.settle = given.settle.value_or(0s);
  plan.portless_timing.settle_adapts = false;
}

void plan_signals(const Settings& settings, Plan& plan) {
  auto& rules = plan.signals;
  rules.map = settings.list("map", parse_rewrite);
  if (const auto signal = settings.one("signal", parse_signal)) {
    if (settings.find("signal")->origin != Origin::preset) rules.signal = signal;
  }
  // Even where it is overruled, a preset's signal is its image's STOPSIGNAL.
  Settings preset_alone{settings.command()};
  if (const auto* const preset = settings.find("preset")) preset_alone.set(*preset);
  preset_alone.apply_preset();
  rules.preset_signal = preset_alone.one("signal", parse_signal).value_or(no_signal);
  rules.stop_on = settings.list("stop-on", parse_incoming_signal);
  if (rules.stop_on.empty()) rules.stop_on = rules.default_stop_requests();

  plan.order = static_cast<Order>(settings.choice("order").value_or(0));
  plan.final_signal = settings.one("final-signal", parse_signal).value_or(no_signal);
  plan.target = {.pid = settings.one("pid", parse_pid).value_or(0),
                 .pidfile = settings.text("pidfile"),
                 .name = settings.text("process")};
  plan.resend = settings.flag("resend");
  plan.group = settings.flag("group");
  plan.success_exits = settings.list("success-exit", parse_status);
}

void check_drain(const Settings& settings, const Plan& plan) {
  if (plan.target.empty() && plan.signals.signal.value_or(no_signal) != no_signal) {
    settings.find("signal")->refuse(settings.text("signal"),
                                    "there is no target; give --pid, --pidfile or --process");
  }
  if (plan.final_signal != no_signal && plan.drain_signal() == no_signal) {
    settings.find("final-signal")
        ->refuse(settings.text("final-signal"),
                 "it follows a stop signal; give a target and --signal");
  }
  if (!plan.in_kubernetes && plan.target.empty() && plan.kernel.ports.empty() &&
      plan.source == SourceKind::kernel) {
    usage_error(
        "outside a pod, drain would wait for the whole host; give --pid, --pidfile, --process, "
        "--port, --url or --count-exec");
  }
}

}  // namespace

LogOptions make_log_options(const Settings& settings) {
  LogOptions options;
  if (const auto level = settings.choice("log-level"))
    options.level = static_cast<LogLevel>(*level);
  if (const auto format = settings.choice("log-format"))
    options.format = static_cast<LogFormat>(*format);
  return options;
}

Plan make_plan(Settings& settings, bool in_kubernetes) {
  settings.apply_preset();
  settings.keep_one_of({"url", "count-exec"});
  settings.keep_one_of({"field", "metric"});
  settings.keep_one_of({"pid", "pidfile", "process"});

  Plan plan{.in_kubernetes = in_kubernetes,
            .ready_port = settings.one("ready-port", parse_endpoint),
            .mark_file = settings.text("mark-file"),
            .notify_exec = settings.one("notify-exec", split_words).value_or(CommandLine{}),
            .succeed_on_deadline = settings.choice("on-deadline") == 1U,
            .json = settings.flag("json")};
  plan_http(settings, plan);
  plan_count(settings, plan);
  plan_timing(settings, plan);
  plan_signals(settings, plan);

  if (settings.command() == drain) check_drain(settings, plan);
  if (settings.command() == ready && plan.mark_file.empty() && plan.ready_url.empty()) {
    usage_error("ready has nothing to check; give --mark-file or --ready-url");
  }
  // As a variable it may be meant for `ready`.
  if (settings.command() == run && !plan.ready_port && !plan.ready_url.empty() &&
      settings.find("ready-url")->origin == Origin::flag) {
    usage_error("--ready-url decides what --ready-port answers; give both");
  }
  return plan;
}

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

}  // namespace ebbtide::cli
