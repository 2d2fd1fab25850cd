#include "ebbtide/stop/plan/resolve.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "ebbtide/stop/plan/resolve_sources.hpp"

namespace ebbtide {
namespace {

bool is_request(const Call& call) { return !call.url.empty(); }

/// A preset's URL, with `https` if the options are for TLS.
std::string with_scheme(std::string_view url, const HttpOptions& http) {
  const bool tls = !url.empty() && (http.insecure || !http.cacert.empty() || !http.cert.empty());
  return tls ? std::string{url}.insert(std::string_view{"http"}.size(), "s") : std::string{url};
}

/// The highest origin of the options that name something to wait for.
Origin origin_of_source(const Settings& settings) {
  const GivenSources& given = settings.sources;
  if (given.sources.empty() && given.conditions.empty() && settings.values.sql_client.empty()) {
    return Origin::unset;
  }
  return std::max({settings.origin("--url"), settings.origin("--count-exec"),
                   settings.origin("--until"), settings.origin("--sql-client")});
}

void apply_preset(const Settings& settings, const Preset& preset, Plan& plan) {
  plan.recognises = preset.recognises;
  plan.clients = plan.sql_client.empty() ? preset.clients : Clients::sessions;
  plan.wait_for = settings.wait_for.value_or(preset.wait_for.value_or(plan.wait_for));
  plan.is_worker = plan.wait_for == WaitFor::nothing;
  auto& kernel = plan.kernel;
  if (kernel.ports.empty() && preset.port != 0) kernel.ports = {preset.port};
  if (kernel.ignore_ports.empty() && preset.ignore_port != 0) {
    kernel.ignore_ports = {preset.ignore_port};
  }
  if (settings.command == PlanFor::count) return;
  // This is kept apart from --signal, because --map overrides it, and because it stays a stop
  // request, as the image's STOPSIGNAL, even when --signal names another.
  auto& rules = plan.signals;
  rules.preset_signal = preset.signal;
  const bool is_overruled = rules.signal || rules.rewritten(SIGTERM) != SIGTERM;
  // Only its preset's signal is known to spare a database's transactions.
  const bool may_abort =
      preset.clients == Clients::sessions && rules.stop_signal(SIGTERM) != preset.signal;
  // Nothing is known of what a stop call does to running work.
  const bool counts_first =
      may_abort || !settings.stop.calls.empty() || plan.on_deadline == OnDeadline::abandon;
  plan.order = settings.order.value_or(counts_first ? Order::count_first : preset.order);
  if (!is_overruled && (settings.command == PlanFor::run || plan.drain_signal() != no_signal)) {
    plan.deadline_signal = preset.deadline_signal;
    plan.sheds_idle_clients = preset.sheds_idle_clients;
  }
}

/// Sets one `part` of the requests among `calls` from the `values` of `option`. One value is for
/// all requests. Of several, each is for the request before it.
Status describe_requests(const Settings& settings, const std::string& prefix,
                         const std::string& option, const Placed<std::string>& values,
                         std::string Call::* part, Placed<Call>& calls) {
  if (values.empty()) return Done{};
  Placed<Call*> requests;
  for (auto& [position, call] : calls) {
    if (is_request(call)) requests.emplace(position, &call);
  }
  if (requests.empty()) {
    return settings.refusal(option, "it describes a request; give its " + prefix + "-url too");
  }
  if (values.size() == 1 || requests.size() == 1) {
    for (const auto& [position, request] : requests) request->*part = values.rbegin()->second;
    return Done{};
  }
  std::optional<Position> previous;
  for (const auto& [position, value] : values) {
    const auto owner = position_before(position, requests);
    if (!owner || owner == in_a_variable || std::exchange(previous, owner) == owner) {
      return Error{fmt::format(
          "it is not clear which request each {0} is for; write each after its {1}-url, or give "
          "one for all",
          option, prefix)};
    }
    requests.find(*owner)->second->*part = value;
  }
  return Done{};
}

/// Fills in `calls`, each request with its method and body. `prefix` is `--notify` or `--stop`.
Status resolve_calls(const Settings& settings, const std::string& prefix, GivenCalls given,
                     std::vector<Call>& calls) {
  auto checked = describe_requests(settings, prefix, prefix + "-method", given.methods,
                                   &Call::method, given.calls);
  if (checked) {
    checked = describe_requests(settings, prefix, prefix + "-data", given.bodies, &Call::data,
                                given.calls);
  }
  if (!checked) return checked;
  for (const auto& [position, call] : given.calls) {
    if (call.method == "GET" && !call.data.empty()) {
      return settings.refusal(prefix + "-data", "a GET has no body; leave out the body or the GET");
    }
    calls.push_back(call);
  }
  return Done{};
}

/// The user's announcements, after the preset's request if the user has given no request.
GivenCalls announcements(const Settings& settings, const Preset& preset) {
  GivenCalls given = settings.notify;
  const bool has_request = std::ranges::any_of(given.calls | std::views::values, is_request);
  if (!preset.notify_url.empty() && settings.command != PlanFor::count && !has_request) {
    given.calls.emplace_hint(given.calls.begin(), in_a_variable,
                             Call{.url = with_scheme(preset.notify_url, settings.values.http)});
  }
  return given;
}

/// Adjusts the preset's way of waiting to the source and the target that the user gave.
void adapt_wait(const Settings& settings, const Preset& preset, Plan& plan) {
  const bool is_overruled = settings.wait_for == WaitFor::nothing &&
                            origin_of_source(settings) > settings.origin("--wait-for");
  if (settings.wait_for && !is_overruled) return;
  if (plan.source != SourceKind::kernel) {
    // Whoever gives a worker a count, such as its running jobs, means it to be waited for.
    if (plan.wait_for == WaitFor::nothing) plan.wait_for = WaitFor::connections;
    // While a database does not answer, any connection to it may have a transaction open.
    if (ends_sessions(plan.source)) plan.wait_for = WaitFor::connections;
  } else if (settings.command == PlanFor::drain && plan.target.empty() &&
             plan.order == Order::signal_first && preset.signal == SIGTERM &&
             plan.stop_calls.empty()) {
    // The platform sends this very signal when the hook returns, so counting would only delay it.
    plan.wait_for = WaitFor::nothing;
  } else if (preset.clients_block && !settings.times.deadline) {
    Timing& timing = plan.timing;
    const auto end = timing.end();
    const Duration after_settling = std::max<Duration>(timing.max_delay + 1s, timing.deadline / 2);
    timing.deadline = std::min(timing.deadline, after_settling);
    timing.exit_timeout = end - timing.deadline;
  }
}

Status check_combinations(const Settings& settings, const Plan& plan) {
  const bool runs = settings.command == PlanFor::run;
  if (!plan.http.key.empty() && plan.http.cert.empty())
    return Error{"--key needs --cert; give both"};
  if (settings.command == PlanFor::ready && plan.mark_file.empty() && plan.ready_url.empty()) {
    return Error{"ready has nothing to check; give --mark-file or --ready-url"};
  }
  // As a variable, --ready-url may be meant for `ready`.
  if (runs && !plan.ready_port && settings.origin("--ready-url") == Origin::flag) {
    return Error{"--ready-url decides what --ready-port answers; give both"};
  }
  const Origin source = origin_of_source(settings);
  if (settings.wait_for == WaitFor::nothing && source != Origin::unset &&
      source == settings.origin("--wait-for")) {
    return settings.refusal("--wait-for",
                            "the given count or condition would never be read; give only one");
  }
  if (plan.on_deadline == OnDeadline::abandon && plan.order == Order::signal_first) {
    return settings.refusal("--on-deadline",
                            "the server would have its signal by then; give --order count-first");
  }
  const Signal stop_signal = runs ? plan.signals.stop_signal(SIGTERM) : plan.drain_signal();
  if (plan.notify_signal != no_signal && plan.notify_signal == stop_signal) {
    return settings.refusal(
        "--notify-signal",
        "that is the stop signal, which would be sent twice; give --signal none");
  }
  return Done{};
}

Status check_drain(const Settings& settings, const Plan& plan) {
  for (const auto& [option, is_used] :
       {std::pair{"--signal", plan.signals.signal.value_or(no_signal) != no_signal},
        std::pair{"--notify-signal", plan.notify_signal != no_signal},
        std::pair{"--wait-exit", plan.wait_exit}}) {
    if (is_used && plan.target.empty()) {
      return settings.refusal(option, "there is no target; give --pid, --pidfile or --process");
    }
  }
  if (plan.final_signal != no_signal && plan.drain_signal() == no_signal && !plan.wait_exit) {
    return settings.refusal("--final-signal",
                            "it follows a stop signal; give a target, and --signal or --wait-exit");
  }
  if (!plan.in_kubernetes && plan.target.empty() && plan.kernel.ports.empty() &&
      plan.source == SourceKind::kernel) {
    return Error{
        "outside a pod, drain would wait for the whole host; give --pid, --pidfile, --process, "
        "--port, --url or --count-exec"};
  }
  return Done{};
}

}  // namespace

Origin Settings::origin(std::string_view option) const {
  const auto found = std::ranges::find(given, option, &GivenOption::name);
  return found != given.end() ? found->origin : Origin::unset;
}

Error Settings::refusal(std::string_view option, std::string_view why) const {
  const auto found = std::ranges::find(given, option, &GivenOption::name);
  return Error{std::string{why}}.with_context(found != given.end() ? found->quote : option);
}

Platform platform_for(PlanFor command, bool in_kubernetes) {
  if (in_kubernetes) return Platform::kubernetes;
  return command == PlanFor::run ? Platform::container : Platform::host;
}

std::vector<std::string> apply_facts(Settings& settings) {
  if (settings.facts.empty()) return {};
  auto injected = interpret_facts(settings.facts, settings.times);
  // An observer announces and signals nothing, whatever the container's variables ask for.
  if (injected.injection.observes && settings.command == PlanFor::drain) {
    settings = {.command = settings.command,
                .values = {.kernel = settings.values.kernel, .json = settings.values.json}};
  }
  if (settings.preset == nullptr) settings.preset = injected.preset;
  settings.times = injected.times;
  settings.values.injection = injected.injection;
  if (settings.command == PlanFor::drain) settings.values.on_deadline = OnDeadline::succeed;
  return std::move(injected.warnings);
}

Result<Plan> resolve(const Settings& settings, const Preset& preset, Platform platform) {
  Plan plan = settings.values;
  if (plan.mark_file.empty()) plan.mark_file = settings.default_mark_file;
  plan.grace_period = settings.times.grace_period;
  plan.in_kubernetes = platform == Platform::kubernetes;
  // This stays so when `preset` is the one that `auto` has recognised.
  const bool is_auto = settings.preset != nullptr && settings.preset->recognises;
  plan.stops_with_pod = is_auto && plan.in_kubernetes;
  apply_preset(settings, preset, plan);
  if (plan.signals.stop_on.empty()) plan.signals.stop_on = plan.signals.default_stop_requests();

  // Whoever asks to wait for the clients to leave, or for nothing, does not want sessions ended.
  const bool keeps_sessions =
      settings.wait_for == WaitFor::connections || settings.wait_for == WaitFor::nothing;
  auto checked = resolve_sources(settings, with_scheme(preset.url, plan.http),
                                 keeps_sessions ? SourceKind::kernel : preset.source, plan);
  if (checked) {
    checked =
        resolve_calls(settings, "--notify", announcements(settings, preset), plan.notify_calls);
  }
  if (checked) checked = resolve_calls(settings, "--stop", settings.stop, plan.stop_calls);
  if (!checked) return checked.failure();

  const auto serving = plan.is_worker ? Serving::no : is_auto ? Serving::surely : Serving::maybe;
  const auto timing = resolve_timing(settings.times, platform, serving);
  if (!timing) return timing.failure();
  plan.timing = *timing;
  adapt_wait(settings, preset, plan);
  const GivenTiming& times = settings.times;
  if (settings.is_attended && !times.deadline && !times.grace_period &&
      plan.on_deadline == OnDeadline::fail) {
    plan.timing.deadline = no_deadline;
  }

  checked = check_combinations(settings, plan);
  if (checked && settings.command == PlanFor::drain) checked = check_drain(settings, plan);
  if (!checked) return checked.failure();
  return plan;
}

Result<Plan> resolve(const Settings& settings, Platform platform) {
  return resolve(settings, settings.preset != nullptr ? *settings.preset : Preset{}, platform);
}

Plan resolve_fallback(const Settings& refused) {
  const GivenTiming& all = refused.times;
  for (const auto& times : {all, GivenTiming{.sleep = all.sleep, .grace_period = all.grace_period},
                            GivenTiming{.sleep = all.sleep},
                            GivenTiming{.grace_period = all.grace_period}, GivenTiming{}}) {
    Settings kept{.command = PlanFor::drain,
                  .preset = refused.preset,
                  .times = times,
                  .facts = refused.facts,
                  .values = {.kernel = refused.values.kernel},
                  .wait_for = refused.wait_for,
                  .given = refused.given};
    apply_facts(kept);
    Preset passive = kept.preset != nullptr ? *kept.preset : Preset{};
    passive.url = passive.notify_url = {};
    passive.source = SourceKind::kernel;
    passive.recognises = false;
    if (auto plan = resolve(kept, passive, Platform::kubernetes)) return std::move(*plan);
  }
  return *resolve({.command = PlanFor::drain}, Platform::kubernetes);
}

}  // namespace ebbtide
