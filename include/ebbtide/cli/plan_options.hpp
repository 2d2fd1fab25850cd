#pragma once

#include <utility>

#include "ebbtide/base/report/log.hpp"
#include "ebbtide/cli/options.hpp"

namespace ebbtide::cli {

/// The options that make up Settings. A command that takes the options of `run` has one of these as
/// a member, and declares its own options before or after it.
class PlanOptions {
 public:
  /// Declares the options of `command` in `options`, which must outlive this object.
  PlanOptions(Options& options, PlanFor command);
  PlanOptions(PlanOptions&&) = delete;

  Settings& fields() { return fields_; }
  /// Those fields with their origins, before the facts are applied.
  Settings settings() const;

  /// Applies the facts, logging their warnings, and resolves. Throws a usage error.
  std::pair<Settings, Plan> make_plan(bool in_kubernetes, report::Log& log) const;

  /// The flags that were given for these options, as `--name=value`, to pass to another ebbtide.
  /// Variables are left out, since a child inherits them.
  Words as_words() const;

 private:
  struct CallValues {
    std::vector<Call> requests;
    std::vector<Call> programs;
    std::vector<std::string> methods;
    std::vector<std::string> bodies;
  };

  GivenCalls given_calls(const std::string& prefix, const CallValues& values) const;
  GivenSources given_sources() const;

  Options& options_;
  /// Where these options begin and end among all the options of the command.
  std::size_t begin_;
  std::size_t end_ = 0;
  Settings fields_;
  // The values of the options whose order matters. `settings` adds their positions.
  CallValues notify_;
  CallValues stop_;
  std::vector<SourceSpec> pages_;
  std::vector<SourceSpec> programs_;
  std::vector<FieldPath> page_fields_;
  std::vector<Series> metrics_;
  std::vector<SourceKind> formats_;
  std::vector<Condition> conditions_;
};

/// Declares --pid, --pidfile and --process, for the short help too if they are `common`.
void declare_target(Options& options, TargetSpec& target, bool common);

/// The options that `preset` stands for, as `order=signal-first` and `signal=QUIT`.
Words describe_preset(const Preset& preset);

}  // namespace ebbtide::cli
