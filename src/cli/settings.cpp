#include "ebbtide/cli/settings.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "ebbtide/core/escape.hpp"
#include "ebbtide/core/exit.hpp"
#include "ebbtide/core/presets.hpp"
#include "ebbtide/core/suggest.hpp"
#include "ebbtide/core/text.hpp"

namespace ebbtide::cli {
namespace {

/// Kubernetes sets such variables for each Service, and one may well be called ebbtide.
bool is_service_link(std::string_view name, std::string_view value) {
  if (contains(name, "_SERVICE_HOST") || contains(name, "_SERVICE_PORT")) return true;
  return contains(name, "_PORT") && (contains(value, "p://") || contains(name, "_TCP") ||
                                     contains(name, "_UDP") || contains(name, "_SCTP"));
}

/// A value of an option that repeats may be a list, since a variable cannot be repeated.
std::vector<std::string> split_lists(const Setting& setting) {
  const auto name = setting.option->name;
  if (!setting.option->repeats() || (name == "header" && setting.origin == Origin::flag)) {
    return setting.values;
  }
  const auto* const separators = name == "header" ? "\n" : name == "resolve" ? " \n" : ", \n";
  std::vector<std::string> values;
  for (const auto& list : setting.values) {
    const auto parts = split(list, separators);
    if (parts.empty()) setting.refuse(list, "the list is empty; give a value");
    for (const auto part : parts) values.emplace_back(trim(part));
  }
  return values;
}

}  // namespace

void usage_error(const std::string& message) { throw Fatal(ExitCode::usage, message); }

std::string Setting::redacted(const std::string& value) const {
  if (option->value == "URL") return redact_url(value);
  if (option->name == "header")
    return contains(value, ":") ? fmt::format("{}: ***", cut(value, ':').first) : "***";
  if (option->value != "PROGRAM") return value;
  std::string_view arguments = value;
  const auto program = take_word(arguments);
  return fmt::format("{}{}", program, trim(arguments).empty() ? "" : " ...");
}

std::string Setting::quote(const std::string& value) const {
  if (origin == Origin::variable) return option->variable() + "=" + redacted(value);
  return fmt::format("--{} {}", option->name, redacted(value));
}

void Setting::refuse(const std::string& value, std::string_view why) const {
  usage_error(fmt::format("{}: {}", quote(value), why));
}

void Settings::set(Setting setting) {
  const auto* const earlier = find(setting.option->name);
  if (earlier != nullptr && earlier->origin > setting.origin) return;
  drop(setting.option->name);
  setting.values = split_lists(setting);
  settings_.push_back(std::move(setting));
}

std::vector<std::string> Settings::read_variables(const char* const* environment) {
  std::vector<std::string> warnings;
  for (; *environment != nullptr; ++environment) {
    const auto [name, value] = cut(*environment, '=');
    if (!name.starts_with("EBBTIDE_") || trim(value).empty() || is_service_link(name, value))
      continue;
    std::vector<std::string> known;
    for (const auto& option : all_options()) {
      if ((option.commands & with_variables) == 0 || option.name == "help") continue;
      known.push_back(option.variable());
      if (known.back() == name && (option.commands & command_) != 0) {
        set({&option, Origin::variable, {std::string{trim(value)}}});
      }
    }
    if (std::count(known.begin(), known.end(), name) > 0) continue;
    warnings.push_back(
        fmt::format("{} is not an option, and is ignored{}", name, did_you_mean(name, known)));
  }
  return warnings;
}

void Settings::apply_preset() {
  const auto chosen = choice("preset");
  if (!chosen) return;
  for (const auto entry : split(presets.at(*chosen).options, " ")) {
    const auto [name, value] = cut(entry, '=');
    for (const auto* const option : options_of(command_)) {
      if (option->name == name) set({option, Origin::preset, {std::string{value}}});
    }
  }
}

void Settings::keep_one_of(std::initializer_list<std::string_view> names) {
  std::optional<Setting> kept;
  for (const auto name : names) {
    const auto* const setting = find(name);
    if (setting != nullptr && (!kept || setting->origin > kept->origin)) kept = *setting;
  }
  for (const auto name : names) {
    const auto* const setting = find(name);
    if (setting == nullptr || setting->option == kept->option) continue;
    if (setting->origin == kept->origin) {
      usage_error(fmt::format("{} and {} exclude each other; give only one",
                              kept->quote(kept->values.back()),
                              setting->quote(setting->values.back())));
    }
    drop(name);
  }
}

void Settings::drop(std::string_view name) {
  std::erase_if(settings_, [&](const Setting& setting) { return setting.option->name == name; });
}

const Setting* Settings::find(std::string_view name) const {
  for (const auto& setting : settings_) {
    if (setting.option->name == name) return &setting;
  }
  return nullptr;
}

std::string Settings::text(std::string_view name) const {
  const auto* const setting = find(name);
  return setting != nullptr ? setting->values.back() : "";
}

bool Settings::flag(std::string_view name) const {
  const auto* const setting = find(name);
  if (setting == nullptr) return false;
  const auto word = to_lower(setting->values.back());
  if (word == "true" || word == "1" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "0" || word == "no" || word == "off") return false;
  setting->refuse(setting->values.back(), "write true or false");
}

std::optional<std::size_t> Settings::choice(std::string_view name) const {
  const auto* const setting = find(name);
  if (setting == nullptr) return std::nullopt;
  const auto& value = setting->values.back();
  const auto choices = setting->option->choices();
  const auto found = std::find(choices.begin(), choices.end(), to_lower(value));
  if (found != choices.end()) return found - choices.begin();
  setting->refuse(value, fmt::format("there is no such {}{}; choose from {}", name,
                                     did_you_mean(value, choices), join(choices, ", ")));
}

}  // namespace ebbtide::cli
