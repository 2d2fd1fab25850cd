#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ebbtide/core/plan.hpp"
#include "ebbtide/core/presets.hpp"

namespace ebbtide {

/// The commands that work from a Plan. Each has its own subset of the options.
enum class PlanFor { run, drain, count, ready };

/// Where an option's value came from, in rising order of precedence.
enum class Origin { unset, variable, flag };

/// The record that an option has a value.
struct GivenOption {
  std::string_view name;  ///< With its dashes: `--max-delay`.
  Origin origin = Origin::unset;
  std::string quote;  ///< For messages: `--delay 5s` or `EBBTIDE_DELAY=5s`, with secrets removed.
};

/// What the user asked for. Each value is valid by itself, and `resolve` checks them against each
/// other. A field that is empty was not given; the others mean what they mean in a Plan.
struct Settings {
  PlanFor command = PlanFor::run;
  const Preset* preset = nullptr;
  GivenTiming times;
  /// Each `--fact KEY=VALUE`, as it was written. core/injection.hpp interprets them.
  std::vector<std::string> facts;
  std::optional<Injection> injection;

  std::optional<Endpoint> ready_port;
  std::string ready_url;
  std::string mark_file;
  std::string default_mark_file;  ///< It applies if `mark_file` is empty.
  std::string notify_url;
  std::optional<std::string> notify_method;
  std::string notify_data;
  CommandLine notify_exec;
  Signal notify_signal = no_signal;

  std::optional<SourceKind> format;
  std::string url;
  std::vector<FieldPath> fields;
  std::vector<Series> metrics;
  CommandLine count_exec;
  KernelOptions kernel;
  HttpOptions http;
  Duration interval = default_interval;
  Duration probe_timeout = default_probe_timeout;
  Count threshold = 0;
  std::optional<WaitFor> wait_for;

  std::optional<Order> order;
  SignalRules signals;
  Signal final_signal = no_signal;
  TargetSpec target;
  bool resend = false;
  bool wait_exit = false;
  bool group = false;
  std::vector<int> success_exits;
  bool succeed_on_deadline = false;
  bool json = false;

  std::vector<GivenOption> given;

  /// Where the option of this name, such as `--sleep`, got its value.
  Origin origin(std::string_view option) const;
  /// An error that quotes the option as the user gave it, and then says `why`.
  Error refusal(std::string_view option, std::string_view why) const;
};

}  // namespace ebbtide
