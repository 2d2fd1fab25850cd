#pragma once

#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ebbtide/stop/plan/plan.hpp"
#include "ebbtide/stop/plan/presets.hpp"

namespace ebbtide {

/// The commands that work from a Plan. Each has its own subset of the options.
enum class PlanFor { run, drain, count, ready };

/// Where an option's value came from, in rising order of precedence.
enum class Origin { unset, variable, flag };

struct GivenOption {
  std::string_view name;  ///< With its dashes: `--max-delay`.
  Origin origin = Origin::unset;
  std::string quote;  ///< For messages: `--sleep 5s` or `EBBTIDE_SLEEP=5s`, with secrets removed.
};

/// Where a value stood on the command line.
using Position = std::ptrdiff_t;
/// The position of a value that came from a variable or a preset. It is before all flags.
inline constexpr Position in_a_variable = -1;

/// Values in the order of the command line, for options whose order has a meaning.
template <typename T>
using Placed = std::multimap<Position, T>;

/// The position of the last of `values` that stands before `position`.
template <typename T>
std::optional<Position> position_before(Position position, const Placed<T>& values) {
  const auto next = values.lower_bound(position);
  return next != values.begin() ? std::optional{std::prev(next)->first} : std::nullopt;
}

/// The calls of the --notify- options, or of the --stop- options.
struct GivenCalls {
  Placed<Call> calls;
  Placed<std::string> methods;
  Placed<std::string> bodies;
};

/// The pages and programs of --url and --count-exec, and the options that describe them.
struct GivenSources {
  Placed<SourceSpec> sources;
  Placed<FieldPath> fields;
  Placed<Series> metrics;
  Placed<SourceKind> formats;
  Placed<Condition> conditions;
};

/// What the user asked for. Each value is valid by itself, and `resolve` checks them against each
/// other. A field that is empty was not given.
struct Settings {
  PlanFor command = PlanFor::run;
  const Preset* preset = nullptr;
  GivenTiming times;
  /// Each `--fact KEY=VALUE`, as it was written. core/injection.hpp interprets them.
  std::vector<std::string> facts;
  /// The options that have a field of their own in a Plan. `resolve` completes a copy of this.
  Plan values;
  std::string default_mark_file;  ///< It applies if `values` has no mark file.
  GivenCalls notify;
  GivenCalls stop;
  GivenSources sources;
  std::optional<WaitFor> wait_for;
  std::optional<Order> order;
  /// Whether a person runs this at a terminal, and can end the wait with a key.
  bool is_attended = false;
  std::vector<GivenOption> given;

  Origin origin(std::string_view option) const;
  /// An error that quotes the option as the user gave it, and then says `why`.
  Error refusal(std::string_view option, std::string_view why) const;
};

}  // namespace ebbtide
