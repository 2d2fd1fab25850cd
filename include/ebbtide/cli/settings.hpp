#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "ebbtide/cli/catalogue.hpp"
#include "ebbtide/core/result.hpp"

namespace ebbtide::cli {

/// Where a value came from. A later one beats an earlier one.
enum class Origin { preset, variable, flag };

struct Setting {
  const Option* option = nullptr;
  Origin origin = Origin::flag;
  std::vector<std::string> values;

  /// `--delay soon` or `EBBTIDE_DELAY=soon`, with no secret.
  std::string quote(const std::string& value) const;
  /// A value that is fit for a log.
  std::string redacted(const std::string& value) const;
  /// Throws a usage error.
  [[noreturn]] void refuse(const std::string& value, std::string_view why) const;
};

/// The options of one command as text, each from the highest origin that has it.
class Settings {
 public:
  explicit Settings(CommandId command) : command_(command) {}

  CommandId command() const { return command_; }
  const std::vector<Setting>& all() const { return settings_; }

  void set(Setting setting);
  /// Takes the command's EBBTIDE_ variables from `NAME=value` entries, and returns a warning for
  /// each that no command knows.
  std::vector<std::string> read_variables(const char* const* environment);
  void apply_preset();
  /// Of options that exclude each other, keeps the one from the highest origin. Throws a usage
  /// error if that has two.
  void keep_one_of(std::initializer_list<std::string_view> names);
  void drop(std::string_view name);

  const Setting* find(std::string_view name) const;
  /// Empty if it is not set.
  std::string text(std::string_view name) const;
  bool flag(std::string_view name) const;
  /// The position of the value among the option's choices.
  std::optional<std::size_t> choice(std::string_view name) const;

  /// Each value through `parse`, which returns a Result. These throw a usage error.
  template <typename Parse>
  auto list(std::string_view name, Parse parse) const {
    std::vector<std::remove_cvref_t<decltype(*parse(std::string{}))>> parsed;
    const auto* const setting = find(name);
    if (setting == nullptr) return parsed;
    for (const auto& value : setting->values) {
      auto result = parse(value);
      if (!result) setting->refuse(value, result.error());
      parsed.push_back(std::move(*result));
    }
    return parsed;
  }

  template <typename Parse>
  auto one(std::string_view name, Parse parse) const {
    std::optional<std::remove_cvref_t<decltype(*parse(std::string{}))>> parsed;
    if (const auto* const setting = find(name)) {
      auto result = parse(setting->values.back());
      if (!result) setting->refuse(setting->values.back(), result.error());
      parsed = std::move(*result);
    }
    return parsed;
  }

 private:
  CommandId command_;
  std::vector<Setting> settings_;
};

/// Throws Fatal with the exit code for a usage error.
[[noreturn]] void usage_error(const std::string& message);

}  // namespace ebbtide::cli
