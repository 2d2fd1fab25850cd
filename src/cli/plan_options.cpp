// The declarations of the options of run, drain, count and ready.

#include "ebbtide/cli/plan_options.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "ebbtide/base/core/exit.hpp"
#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/http/url.hpp"
#include "ebbtide/stop/plan/resolve.hpp"

namespace ebbtide::cli {
namespace {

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
  if (!from || !to) return from ? to.failure() : from.failure();
  return Rewrite{*from, *to};
}

Words methods() { return {"POST", "PUT", "PATCH", "DELETE", "GET"}; }

Result<std::string> parse_method(std::string_view text) {
  const auto index = choose(text, methods());
  return index ? Result{methods()[*index]} : index.failure();
}

/// Turns a check into a parser that keeps the text.
template <auto check>
Result<std::string> checked(std::string_view text) {
  std::string kept{text};
  if (const auto valid = check(kept); !valid) return valid.failure();
  return kept;
}

/// Reads a Call or a SourceSpec from its URL.
template <typename T>
Result<T> parse_address(std::string_view text) {
  const auto url = checked<http::parse_url>(text);
  return url ? Result{T{.url = *url}} : url.failure();
}

Result<Call> parse_run(std::string_view text) {
  const auto words = split_words(text);
  return words ? Result{Call{.program = *words}} : words.failure();
}

Result<SourceSpec> parse_count_program(std::string_view text) {
  const auto words = split_words(text);
  if (!words) return words.failure();
  return SourceSpec{.kind = SourceKind::program, .program = *words};
}

/// The `values` of the option `name`, each with its position. Each flag must hold one value.
template <typename T>
Placed<T> placed(const Options& options, const std::string& name, const std::vector<T>& values) {
  Placed<T> result;
  const auto option = std::ranges::find(options.all(), name, &Option::name);
  for (std::size_t i = 0; i < values.size(); ++i) {
    result.emplace(option->origin == Origin::flag ? option->positions.at(i) : in_a_variable,
                   values[i]);
  }
  return result;
}

Words common_signals() {
  return {"TERM", "INT", "QUIT", "HUP", "USR1", "USR2", "WINCH", "TSTP", "KILL"};
}

std::string redact_header(std::string_view header) {
  return contains(header, ":") ? fmt::format("{}: ***", cut(header, ':').first) : "***";
}

constexpr auto orders = std::to_array<Named<Order>>(
    {{"count-first", Order::count_first}, {"signal-first", Order::signal_first}});
constexpr auto waits = std::to_array<Named<WaitFor>>({{"connections", WaitFor::connections},
                                                      {"requests", WaitFor::requests},
                                                      {"http-requests", WaitFor::http_requests},
                                                      {"nothing", WaitFor::nothing}});
constexpr auto formats = std::to_array<Named<SourceKind>>({{"json", SourceKind::json},
                                                           {"prometheus", SourceKind::prometheus},
                                                           {"nginx", SourceKind::nginx},
                                                           {"text", SourceKind::text}});
constexpr auto deadline_results =
    std::to_array<Named<OnDeadline>>({{"fail", OnDeadline::fail},
                                      {"succeed", OnDeadline::succeed},
                                      {"abandon", OnDeadline::abandon}});

// The formatter would spread each declaration over several lines.
// clang-format off
constexpr Parser<Port> as_port{parse_port, as_number<Port, 1>.show};
constexpr Parser<Endpoint> as_endpoint{parse_endpoint};
constexpr Parser<Cidr> as_cidr{parse_cidr};
constexpr Parser<FieldPath> as_field{parse_field, [](FieldPath field) { return std::move(field.text); }, {.separators = ""}};
constexpr Parser<Series> as_metric{parse_selector, nullptr, {.separators = ""}};
constexpr Parser<Signal> as_signal{parse_signal, signal_name, {.choices = common_signals}};
constexpr Parser<Signal> as_incoming_signal{parse_incoming_signal, signal_name, {.choices = common_signals}};
constexpr Parser<Rewrite> as_rewrite{parse_rewrite};
constexpr Parser<std::string> as_url{checked<http::parse_url>, show_text, {.redact = redact_url}};
constexpr Parser<Call> as_request{parse_address<Call>, nullptr, {.redact = redact_url, .separators = ""}};
constexpr Parser<Call> as_run{parse_run, nullptr, {.redact = redact_arguments, .spans_lines = true}};
constexpr Parser<SourceSpec> as_page{parse_address<SourceSpec>, nullptr, {.redact = redact_url, .separators = ""}};
constexpr Parser<SourceSpec> as_count_program{parse_count_program, nullptr, as_run.syntax};
constexpr Parser<SourceKind> as_format{one_of<formats>.parse, nullptr, {.choices = names_in<formats>, .spans_lines = true}};
constexpr Parser<CommandLine> as_secret_program{split_words, nullptr, {.redact = redact_all}};
constexpr Parser<Condition> as_condition{parse_condition, nullptr, {.separators = ""}};
constexpr Parser<std::string> as_method{parse_method, nullptr, {.choices = methods, .spans_lines = true}};
constexpr Parser<std::string> as_body{parse_text, nullptr, {.redact = redact_all, .spans_lines = true}};
constexpr Parser<std::string> as_fact{parse_text, nullptr, {.separators = "", .takes_anything = true}};
constexpr Parser<std::string> as_resolve{checked<http::check_resolve>, nullptr, {.separators = " \n"}};
constexpr Parser<std::string> as_header{checked<http::check_header>, nullptr, {.redact = redact_header, .separators = ""}};

}  // namespace

void declare_target(Options& options, TargetSpec& target, bool common) {
  options.add("--pid PID", target.pid, Parser<pid_t>{as_number<pid_t, 1>.parse}, "The target, by its process ID").decides("target").is_common = common;
  options.add("--pidfile FILE", target.pidfile, as_text, "The target, by the ID in this file").decides("target").is_common = common;
  options.add("--process NAME", target.name, as_text, "The target, by the name of its main process").decides("target").is_common = common;
}

PlanOptions::PlanOptions(Options& options, PlanFor command)
    : options_(options), begin_(options.all().size()), fields_{.command = command} {
  const bool run = command == PlanFor::run;
  const bool drain = command == PlanFor::drain;
  const bool ready = command == PlanFor::ready;
  const bool stops = run || drain;
  const bool counts = !ready;
  Plan& to = fields_.values;
  GivenTiming& times = fields_.times;

  options.group("Backend");
  if (counts) options.add("--preset NAME", fields_.preset, row_of<presets>, "What kind of server it is").common();
  if (stops) options.add("--sleep TIME", times.sleep, as_time, "Serve at least this long").default_is("pod 10s, else 0").common();
  if (stops) options.add("--grace-period TIME", times.grace_period, as_time, "When the platform kills; other times follow it").common();
  if (counts && !run) declare_target(options, to.target, true);
  if (stops) options.add("--fact KEY=VALUE", fields_.facts, as_fact, "").hidden().without_variable();

  options.group("Announce");
  if (run) options.add("--ready-port [IP:]PORT", to.ready_port, as_endpoint, "Answer probes here; 503 once draining").common();
  if (run || ready) options.add("--ready-url URL", to.ready_url, as_url, "The backend is ready when this answers 2xx").is_common = ready;
  if (stops || ready) options.add("--mark-file FILE", to.mark_file, as_text, "The file that exists once a drain has begun").common();
  if (stops || ready) options.add("--default-mark-file FILE", fields_.default_mark_file, as_text, "").hidden();
  if (stops) options.add("--notify-url URL", notify_.requests, as_request, "Send a request here when the drain begins").is_common = drain;
  if (stops) options.add("--notify-method METHOD", notify_.methods, as_method, "The method of that request").default_is("POST");
  if (stops) options.add("--notify-data TEXT", notify_.bodies, as_body, "The body of that request");
  if (stops) options.add("--notify-exec PROGRAM", notify_.programs, as_run, "Run this when the drain begins; no shell");
  if (stops) options.add("--notify-signal SIGNAL", to.notify_signal, as_signal, "Send this when the drain begins");

  options.group("Count");
  if (stops) options.add("--max-delay TIME", times.max_delay, as_time, "Limit for new connections").default_is("half way to deadline");
  if (stops) options.add("--deadline TIME", times.deadline, as_time, "Stop waiting").default_is("20s; 5s for run outside a pod");
  if (stops) options.add("--threshold N", to.threshold, as_number<Count, 0>, "The most connections that may be left");
  if (counts) options.add("--wait-for WHAT", fields_.wait_for, one_of<waits>, "connections, requests, http-requests or nothing").default_is("");
  if (counts) options.add("--port PORT", to.kernel.ports, as_port, "Count here").default_is("wherever the backend listens").common();
  if (counts) options.add("--ignore-port PORT", to.kernel.ignore_ports, as_port, "Leave out this port");
  if (counts) options.add("--ignore-peer CIDR", to.kernel.ignore_peers, as_cidr, "Leave out clients from these addresses; beware\nthat probes and traffic may share an address");
  if (counts) options.add("--ignore-idle TIME", to.kernel.ignore_idle, as_period, "Leave out connections that are idle this long;\nthis can cut requests on TLS 1.3 and HTTP/2");
  if (counts) options.add("--url URL", pages_, as_page, "Ask this status page, not the kernel").decides("source").combines().common();
  if (counts) options.add("--field PATH", page_fields_, as_field, "Sum these fields of the page").default_is("/connections").decides("part").combines().common();
  if (counts) options.add("--metric SELECTOR", metrics_, as_metric, "Sum these Prometheus series: name{label=\"x\"}").decides("part").combines();
  if (counts) options.add("--format FORMAT", formats_, as_format, "The kind of page: json, prometheus, nginx or text");
  if (counts) options.add("--count-exec PROGRAM", programs_, as_count_program, "Ask this program, which prints a number").decides("source").combines().is_common = !run;
  if (counts) options.add("--sql-client PROGRAM", to.sql_client, as_secret_program, "Ask MySQL or MariaDB through this client").decides("source");
  if (counts) options.add("--until CONDITION", conditions_, as_condition, "Wait for this, not for a count: value:TEXT,\ncontains:TEXT, lacks:TEXT, empty, http:CODE,\nexit:CODE or closed:PORT").is_common = !run;
  if (stops) options.add("--stable-for TIME", to.stable_for, as_time, "The count or condition must last this long");
  if (stops) options.add("--interval TIME", to.interval, as_period, "The time between counts");
  options.add("--probe-timeout TIME", to.probe_timeout, as_period, "The limit for each poll and --notify-url");

  options.group("Signal");
  if (stops) options.add("--signal SIGNAL", to.signals.signal, as_signal, "The stop signal, sent once; or none").common();
  if (stops) options.add("--order ORDER", fields_.order, one_of<orders>, "count-first or signal-first").default_is("count-first");
  if (stops) options.add("--stop-url URL", stop_.requests, as_request, "Send a request here, just before any signal").is_common = drain;
  if (stops) options.add("--stop-method METHOD", stop_.methods, as_method, "The method of that request").default_is("POST");
  if (stops) options.add("--stop-data TEXT", stop_.bodies, as_body, "The body of that request");
  if (stops) options.add("--stop-exec PROGRAM", stop_.programs, as_run, "Run this just before any signal; no shell");
  if (run) options.add("--map FROM:TO", to.signals.map, as_rewrite, "Rewrite a signal; FROM:none ignores it").common();
  if (run) options.add("--stop-on SIGNAL", to.signals.stop_on, as_incoming_signal, "A stop request").default_is("TERM, INT and the stop signal");
  if (run) options.add("--group", to.group, as_flag, "Signal the child's whole process group");
  if (drain) options.add("--resend", to.resend, as_flag, "Signal even if another drain has");

  options.group("Exit");
  if (stops) options.add("--exit-timeout TIME", times.exit_timeout, as_time, "Wait past the deadline").default_is("8s; 4s for run outside");
  if (stops) options.add("--final-signal SIGNAL", to.final_signal, as_signal, "Send this if the backend outlives that");
  if (run) options.add("--success-exit CODE", to.success_exits, as_number<int, 0, 255>, "Report this status of the child as 0");
  if (drain) options.add("--wait-exit", to.wait_exit, as_flag, "Wait for the target to exit, even with no signal");
  if (drain) options.add("--on-deadline WHAT", to.on_deadline, one_of<deadline_results>, "fail, succeed to turn 3 and 4 into 0, or\nabandon to leave the server unsignalled");

  options.group("HTTP");
  options.add("--cacert FILE", to.http.cacert.path, as_text, "Trust these authorities, not the system's");
  options.add("--cert FILE", to.http.cert.path, as_text, "The client certificate, in PEM");
  options.add("--key FILE", to.http.key.path, as_text, "Its key, if that is not in the same file");
  options.add("--insecure", to.http.insecure, as_flag, "Do not check the server's certificate");
  options.add("--resolve HOST:PORT:IP", to.http.resolve, as_resolve, "Use this address for that name and port");
  options.add("--unix-socket FILE", to.http.unix_socket, as_text, "Connect through this socket");
  options.add("--header HEADER", to.http.headers, as_header, "Send this header: 'Name: value'");
  options.add("--token-file FILE", to.http.token_file, as_text, "Send the bearer token in this file");

  end_ = options.all().size();
}
// clang-format on

GivenCalls PlanOptions::given_calls(const std::string& prefix, const CallValues& values) const {
  GivenCalls given{.calls = placed(options_, prefix + "-url", values.requests),
                   .methods = placed(options_, prefix + "-method", values.methods),
                   .bodies = placed(options_, prefix + "-data", values.bodies)};
  given.calls.merge(placed(options_, prefix + "-exec", values.programs));
  return given;
}

GivenSources PlanOptions::given_sources() const {
  GivenSources given{.sources = placed(options_, "--url", pages_),
                     .fields = placed(options_, "--field", page_fields_),
                     .metrics = placed(options_, "--metric", metrics_),
                     .formats = placed(options_, "--format", formats_),
                     .conditions = placed(options_, "--until", conditions_)};
  given.sources.merge(placed(options_, "--count-exec", programs_));
  return given;
}

Settings PlanOptions::settings() const {
  Settings settings = fields_;
  settings.notify = given_calls("--notify", notify_);
  settings.stop = given_calls("--stop", stop_);
  settings.sources = given_sources();
  for (const auto& option : options_.all()) {
    if (option.origin == Origin::unset) continue;
    settings.given.push_back({option.name, option.origin, option.quote(option.texts.back())});
  }
  return settings;
}

std::pair<Settings, Plan> PlanOptions::make_plan(bool in_kubernetes, report::Log& log) const {
  Settings given = settings();
  for (const auto& warning : apply_facts(given)) log.warn("fact", warning);
  auto plan = or_fatal(resolve(given, platform_for(given.command, in_kubernetes)), ExitCode::usage);
  return {std::move(given), std::move(plan)};
}

Words PlanOptions::as_words() const {
  std::multimap<std::ptrdiff_t, std::string> by_position;
  for (auto index = begin_; index < end_; ++index) {
    const Option& option = options_.all()[index];
    if (option.origin != Origin::flag) continue;
    for (std::size_t i = 0; i < option.texts.size(); ++i) {
      by_position.emplace(option.positions.at(i),
                          fmt::format("{}={}", option.name, option.texts[i]));
    }
  }
  Words words;
  for (const auto& [position, word] : by_position) words.push_back(word);
  return words;
}

Words describe_preset(const Preset& preset) {
  Words values{"order=" + one_of<orders>.show(preset.order)};
  if (preset.signal != no_signal) values.push_back("signal=" + signal_name(preset.signal));
  if (preset.wait_for) values.push_back("wait-for=" + one_of<waits>.show(*preset.wait_for));
  if (!preset.notify_url.empty()) values.push_back(fmt::format("notify-url={}", preset.notify_url));
  if (!preset.url.empty()) values.push_back(fmt::format("url={}", preset.url));
  if (preset.port != 0) values.push_back(fmt::format("port={}", preset.port));
  if (preset.ignore_port != 0) values.push_back(fmt::format("ignore-port={}", preset.ignore_port));
  return values;
}

}  // namespace ebbtide::cli
