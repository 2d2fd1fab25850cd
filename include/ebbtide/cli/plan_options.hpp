#pragma once

#include <optional>

#include "ebbtide/cli/options.hpp"
#include "ebbtide/core/plan.hpp"
#include "ebbtide/core/presets.hpp"

namespace ebbtide::cli {

/// The commands that work from a Plan. Each has its own subset of the options.
enum class PlanFor { run, drain, count, ready };

/// The options that make up a Plan. A command that takes the options of `run` has one of these as
/// a member, and declares its own options before or after it.
class PlanOptions {
 public:
  /// Declares the options of `command` in `options`, which must outlive this object.
  PlanOptions(Options& options, PlanFor command);
  PlanOptions(const PlanOptions&) = delete;
  PlanOptions& operator=(const PlanOptions&) = delete;

  /// Applies the preset and the defaults, and checks the options against each other. Call it once,
  /// after Options::read. It touches no file or process, and throws a usage error.
  Plan make_plan(bool in_kubernetes);

  /// The plan for a hook whose options were refused. It settles and counts in the kernel, with
  /// those of the given times and filters that are valid. It announces and signals nothing.
  Plan make_fallback_plan();

  /// The flags that were given for these options, as `--name=value`, to pass to another ebbtide.
  /// Variables are left out, since a child inherits them.
  Words as_words() const;

  /// Whether --stop-on was given.
  bool has_stop_requests() const { return options_.origin(plan_.signals.stop_on) != Origin::unset; }

  /// The options that `preset` stands for, as `order=signal-first signal=QUIT`.
  static std::string describe(const Preset& preset);

 private:
  std::span<const std::unique_ptr<Option>> declared() const;
  /// Returns the options that took a value from the preset.
  std::vector<const Option*> apply_preset(const Preset& preset);
  SourceKind choose_source() const;
  GivenTiming given_times() const;
  void set_times(const Timing& timing, const GivenTiming& given);
  void adapt_wait_to_preset();
  void check_combinations() const;
  void check_announcements() const;
  void check_drain() const;
  std::function<Result<Plan>(const Preset&)> make_replanner() const;

  Options& options_;
  PlanFor command_;
  /// Where these options are among all the options of the command.
  std::size_t first_;
  std::size_t count_ = 0;

  Plan plan_;
  const Preset* preset_ = nullptr;
  std::optional<SourceKind> format_;
};

}  // namespace ebbtide::cli
