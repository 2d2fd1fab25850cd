// From the values of the options that plan_options.cpp declares to a checked Plan.

#include <algorithm>
#include <type_traits>

#include <fmt/format.h>

#include "ebbtide/cli/plan_options.hpp"
#include "ebbtide/core/exit.hpp"
#include "ebbtide/core/text.hpp"

namespace ebbtide::cli {

Plan PlanOptions::make_plan(bool in_kubernetes) {
  plan_.in_kubernetes = in_kubernetes;
  if (preset_ != nullptr) apply_preset(*preset_);
  plan_.source = choose_source();
  if (plan_.source == SourceKind::json && plan_.fields.empty()) {
    plan_.fields.push_back({{"connections"}, "/connections"});
  }
  const auto given = given_times();
  const auto elsewhere = command_ == PlanFor::run ? Platform::container : Platform::host;
  const auto platform = in_kubernetes ? Platform::kubernetes : elsewhere;
  set_times(or_fatal(resolve_timing(given, platform), ExitCode::usage), given);
  adapt_wait_to_preset();
  if (!has_stop_requests()) plan_.signals.stop_on = plan_.signals.default_stop_requests();
  check_combinations();
  check_announcements();
  if (command_ == PlanFor::drain) check_drain();
  plan_.with_preset = make_replanner();
  return plan_;
}

Plan PlanOptions::make_fallback_plan() {
  if (preset_ != nullptr) apply_preset(*preset_);
  for (const auto& given :
       {given_times(), GivenTiming{.grace_period = plan_.grace_period}, GivenTiming{}}) {
    if (const auto timing = resolve_timing(given, Platform::kubernetes)) {
      set_times(*timing, given);
      break;
    }
  }
  plan_.target = {};
  adapt_wait_to_preset();
  return {.in_kubernetes = true,
          .timing = plan_.timing,
          .portless_timing = plan_.portless_timing,
          .kernel = plan_.kernel,
          .wait_for = plan_.wait_for};
}

Words PlanOptions::as_words() const {
  Words words;
  for (const auto& option : declared()) {
    if (option->origin() != Origin::flag) continue;
    for (const auto& text : option->texts()) {
      words.push_back(fmt::format("{}={}", option->name(), text));
    }
  }
  return words;
}

std::string PlanOptions::describe(const Preset& preset) {
  Options options;
  PlanOptions run{options, PlanFor::run};
  Words values;
  for (const auto* const option : run.apply_preset(preset)) {
    values.push_back(fmt::format("{}={}", option->name().substr(2), option->texts().front()));
  }
  return join(values, " ");
}

std::span<const std::unique_ptr<Option>> PlanOptions::declared() const {
  return options_.all().subspan(first_, count_);
}

std::vector<const Option*> PlanOptions::apply_preset(const Preset& preset) {
  std::vector<const Option*> applied;
  const auto offer = [&]<typename Field>(Field& field, std::type_identity_t<Field> value) {
    auto* const option = options_.find(field);
    if (option == nullptr || option->origin() != Origin::unset) return;
    field = std::move(value);
    option->give(Origin::preset, option->show());
    applied.push_back(option);
  };
  const auto with_scheme = [&http = plan_.http](std::string_view url) {
    const bool tls = http.insecure || !http.cacert.empty() || !http.cert.empty();
    return std::string{url}.insert(std::string_view{"http"}.size(), tls ? "s" : "");
  };
  plan_.recognises = preset.recognises;
  plan_.stops_with_pod = preset.recognises && plan_.in_kubernetes;
  plan_.may_speak_http2 = preset.may_speak_http2;
  plan_.deadline_signal = preset.deadline_signal;
  offer(plan_.order, preset.order);
  if (auto& rules = plan_.signals; preset.signal != no_signal && options_.find(rules.signal)) {
    // This is kept apart from --signal, because --map overrides it, and because it stays a stop
    // request, as the image's STOPSIGNAL, even when --signal names another.
    rules.preset_signal = preset.signal;
    const auto given = rules.signal;
    offer(rules.signal, preset.signal);
    rules.signal = given;
  }
  if (preset.wait_for) offer(plan_.wait_for, *preset.wait_for);
  if (!preset.notify_url.empty()) offer(plan_.notify_url, with_scheme(preset.notify_url));
  if (!preset.url.empty() && plan_.count_exec.empty()) offer(plan_.url, with_scheme(preset.url));
  if (preset.port != 0) offer(plan_.kernel.ports, {preset.port});
  if (preset.ignore_port != 0) offer(plan_.kernel.ignore_ports, {preset.ignore_port});
  return applied;
}

SourceKind PlanOptions::choose_source() const {
  const auto if_set = [](const Option* option) {
    return option != nullptr && option->origin() != Origin::unset ? option : nullptr;
  };
  const auto* const metric = if_set(options_.find(plan_.metrics));
  const auto* const part = metric != nullptr ? metric : if_set(options_.find(plan_.fields));
  if (plan_.url.empty()) {
    const auto* const stray = format_ ? options_.find(format_) : part;
    // A --count-exec flag may have replaced the page that the variables describe.
    if (stray != nullptr && (plan_.count_exec.empty() || stray->origin() == Origin::flag)) {
      stray->refuse("it describes a status page; give its --url too");
    }
    return plan_.count_exec.empty() ? SourceKind::kernel : SourceKind::program;
  }
  const auto implied = metric != nullptr ? SourceKind::prometheus : SourceKind::json;
  const auto source = format_.value_or(implied);
  const bool is_text_field = source == SourceKind::text && metric == nullptr;
  if (part != nullptr && source != implied && !is_text_field) {
    part->refuse(fmt::format("--format {} has none; give only one", to_string(source)));
  }
  if (source == SourceKind::prometheus && metric == nullptr) {
    usage_error("--format prometheus needs a metric; name it with --metric");
  }
  return source;
}

GivenTiming PlanOptions::given_times() const {
  const Timing& timing = plan_.timing;
  return {.delay = options_.given(timing.delay),
          .settle = options_.given(timing.settle),
          .max_delay = options_.given(timing.max_delay),
          .deadline = options_.given(timing.deadline),
          .exit_timeout = options_.given(timing.exit_timeout),
          .grace_period = plan_.grace_period,
          .sleep = options_.given(timing.sleep),
          .is_auto = preset_ != nullptr && preset_->recognises};
}

void PlanOptions::set_times(const Timing& timing, const GivenTiming& given) {
  plan_.portless_timing = without_default_settling(timing, given);
  // The deadline stays: the exit may take until Timing::end, however early the signal is sent.
  plan_.timing = plan_.wait_for == WaitFor::nothing ? plan_.portless_timing : timing;
}

void PlanOptions::adapt_wait_to_preset() {
  if (preset_ == nullptr || options_.origin(plan_.wait_for) > Origin::preset) return;
  if (!plan_.url.empty() || !plan_.count_exec.empty()) {
    // Whoever gives a worker a count, such as its running jobs, means it to be waited for.
    if (plan_.wait_for != WaitFor::nothing) return;
    plan_.wait_for = WaitFor::connections;
    options_.find(plan_.wait_for)->unset();
  } else if (command_ == PlanFor::drain && plan_.target.empty() &&
             plan_.order == Order::signal_first && preset_->signal == SIGTERM) {
    // The platform sends this very signal when the hook returns, so counting would only delay it.
    plan_.wait_for = WaitFor::nothing;
  } else if (preset_->clients_block && !given_times().deadline) {
    for (Timing* const timing : {&plan_.timing, &plan_.portless_timing}) {
      const auto end = timing->end();
      timing->deadline = std::min<Duration>(timing->deadline, timing->max_delay + 1s);
      timing->exit_timeout = end - timing->deadline;
    }
  }
}

void PlanOptions::check_announcements() const {
  for (const auto* const part : {&plan_.notify_method, &plan_.notify_data}) {
    if (plan_.notify_url.empty() && options_.origin(*part) != Origin::unset) {
      options_.find(*part)->refuse("it describes a request; give its --notify-url too");
    }
  }
  if (plan_.notify_method == "GET" && !plan_.notify_data.empty()) {
    options_.find(plan_.notify_method)->refuse("a GET has no body; leave out --notify-data");
  }
  const Signal stop_signal =
      command_ == PlanFor::run ? plan_.signals.stop_signal(SIGTERM) : plan_.drain_signal();
  if (plan_.notify_signal != no_signal && plan_.notify_signal == stop_signal) {
    options_.find(plan_.notify_signal)
        ->refuse("that is the stop signal, which would be sent twice; give --signal none");
  }
}

void PlanOptions::check_combinations() const {
  if (!plan_.http.key.empty() && plan_.http.cert.empty()) {
    usage_error("--key needs --cert; give both");
  }
  if (command_ == PlanFor::ready && plan_.mark_file.empty() && plan_.ready_url.empty()) {
    usage_error("ready has nothing to check; give --mark-file or --ready-url");
  }
  // As a variable, --ready-url may be meant for `ready`.
  if (command_ == PlanFor::run && !plan_.ready_port &&
      options_.origin(plan_.ready_url) == Origin::flag) {
    usage_error("--ready-url decides what --ready-port answers; give both");
  }
}

void PlanOptions::check_drain() const {
  const auto need_target = [this](const auto& field, bool is_used) {
    if (!is_used || !plan_.target.empty()) return;
    options_.find(field)->refuse("there is no target; give --pid, --pidfile or --process");
  };
  need_target(plan_.signals.signal, plan_.signals.signal.value_or(no_signal) != no_signal);
  need_target(plan_.notify_signal, plan_.notify_signal != no_signal);
  need_target(plan_.wait_exit, plan_.wait_exit);
  if (plan_.final_signal != no_signal && plan_.drain_signal() == no_signal && !plan_.wait_exit) {
    options_.find(plan_.final_signal)
        ->refuse("it follows a stop signal; give a target, and --signal or --wait-exit");
  }
  if (!plan_.in_kubernetes && plan_.target.empty() && plan_.kernel.ports.empty() &&
      plan_.source == SourceKind::kernel) {
    usage_error(
        "outside a pod, drain would wait for the whole host; give --pid, --pidfile, --process, "
        "--port, --url or --count-exec");
  }
}

std::function<Result<Plan>(const Preset&)> PlanOptions::make_replanner() const {
  // Only the user's text is kept, so that an idle `run` does not hold on to the declarations.
  struct Given {
    std::size_t index;
    Origin origin;
    std::string text;
  };
  std::vector<Given> values;
  for (std::size_t index = 0; index < count_; ++index) {
    const Option& option = *declared()[index];
    if (option.origin() == Origin::preset) continue;
    for (const auto& text : option.texts()) values.push_back({index, option.origin(), text});
  }
  return [given = std::move(values), command = command_,
          in_kubernetes = plan_.in_kubernetes](const Preset& preset) -> Result<Plan> {
    Options options;
    PlanOptions again{options, command};
    for (const auto& [index, origin, text] : given) options.all()[index]->give(origin, text);
    if (const auto read = options.read(); !read) return Error{read.error()};
    again.preset_ = &preset;
    try {
      return again.make_plan(in_kubernetes);
    } catch (const Fatal& error) {
      return Error{error.what()};
    }
  };
}

}  // namespace ebbtide::cli
