#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <span>

#include "ebbtide/cli/option.hpp"

namespace ebbtide::cli {

/// The options of one command. A declaration binds an option to a field:
///
///     options.group("Count");
///     options.add("--interval TIME", plan.interval, as_period, "The time between counts");
///
/// The field's initial value is the default. Parsing, variables, the help, the man page,
/// completions, --dry-run and the tables of docs/options.md all follow from that line. Afterwards
/// an option is referred to by its field, so a misspelling does not compile.
class Options {
 public:
  /// Sets the help's heading for the options that are added next.
  void group(std::string_view heading) { group_ = heading; }

  /// `field` must outlive this object. A line of `help` has room for 50 characters, default
  /// included.
  template <typename Field, typename T>
  Option& add(std::string_view synopsis, Field& field, const Parser<T>& parser,
              std::string_view help) {
    return adopt(new BoundOption<Field, T>(group_, synopsis, field, parser, help));
  }

  /// In the order of their declaration.
  std::span<const std::unique_ptr<Option>> all() const { return options_; }

  /// The option that is bound to `field`, or null if this command has none.
  template <typename Field>
  Option* find(const Field& field) const {
    return find_address(&field);
  }

  template <typename Field>
  Origin origin(const Field& field) const {
    const auto* const option = find(field);
    return option != nullptr ? option->origin() : Origin::unset;
  }

  /// The value of `field` if something has set it, and nothing if it only holds its default.
  template <typename Field>
  std::optional<Field> given(const Field& field) const {
    return origin(field) != Origin::unset ? std::optional{field} : std::nullopt;
  }

  /// Declares that the options of these fields exclude each other. The one from the highest origin
  /// wins, and two from that origin are a usage error.
  template <typename... Fields>
  void exclusive(const Fields&... fields) {
    add_exclusion({find(fields)...});
  }

  /// Parses the recorded values into their fields. If some are bad, it still reads all the good
  /// ones, unsets the bad ones, and returns the first error.
  Status read();

 private:
  Option& adopt(Option* option);
  Option* find_address(const void* field) const;
  void add_exclusion(std::initializer_list<Option*> rivals);

  std::string_view group_;
  std::vector<std::unique_ptr<Option>> options_;
  std::vector<std::vector<Option*>> exclusions_;
};

}  // namespace ebbtide::cli
