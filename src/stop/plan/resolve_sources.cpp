#include "ebbtide/stop/plan/resolve_sources.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include <fmt/format.h>

namespace ebbtide {
namespace {

using Kind = Condition::Kind;

bool is_page(const SourceSpec& source) { return !source.url.empty(); }
bool is_about_a_port(const Condition& condition) { return condition.kind == Kind::closed; }

Error refusal_of(const Settings& settings, const Condition& condition, std::string_view why) {
  if (settings.origin("--until") == Origin::variable) return settings.refusal("--until", why);
  return Error{std::string{why}}.with_context("--until " + to_string(condition));
}

/// Whether one of the options that describe a source stands between two sources.
bool is_interleaved(const GivenSources& given) {
  if (given.sources.size() < 2) return false;
  const auto is_between = [&](const auto& values) {
    const auto next = values.upper_bound(given.sources.begin()->first);
    return next != values.end() && next->first < given.sources.rbegin()->first;
  };
  return is_between(given.fields) || is_between(given.metrics) || is_between(given.formats) ||
         is_between(given.conditions);
}

/// The values of one option that describe the source at `position`.
template <typename T>
std::vector<T> values_for(Position position, const Placed<T>& values, const GivenSources& given) {
  const bool is_shared = !is_interleaved(given);
  std::vector<T> own;
  for (const auto& [place, value] : values) {
    if (is_shared || place == in_a_variable || position_before(place, given.sources) == position) {
      own.push_back(value);
    }
  }
  return own;
}

/// Refuses the values of `option` if it is not clear which source each of them describes.
template <typename T>
Status check_places(std::string_view option, const Placed<T>& values, const GivenSources& given) {
  if (values.empty() || values.begin()->first == in_a_variable) return Done{};
  const auto can_take_it = [&](const auto& placed) {
    return option == "--until" || is_page(placed.second);
  };
  const auto is_misplaced = [&](const auto& placed) {
    const auto owner = position_before(placed.first, given.sources);
    return !owner || !can_take_it(*given.sources.find(*owner));
  };
  const bool is_unclear =
      is_interleaved(given)
          ? std::ranges::any_of(values, is_misplaced)
          : values.size() > 1 && std::ranges::count_if(given.sources, can_take_it) > 1;
  if (!is_unclear) return Done{};
  return Error{
      fmt::format("it is not clear which source {0} describes; write each {0} after its {1}",
                  option, option == "--until" ? "--url or --count-exec" : "--url")};
}

Status check_places(const GivenSources& given) {
  auto checked = check_places("--field", given.fields, given);
  if (checked) checked = check_places("--metric", given.metrics, given);
  if (checked) checked = check_places("--format", given.formats, given);
  if (checked) checked = check_places("--until", given.conditions, given);
  return checked;
}

/// Whether the source can show each of its conditions, and they can all hold at once.
Status check_conditions(const Settings& settings, const SourceSpec& source) {
  for (const auto& condition : source.until) {
    const auto refusal = [&](std::string_view why) { return refusal_of(settings, condition, why); };
    const Kind kind = condition.kind;
    if (kind == Kind::http && !is_page(source)) return refusal("it needs a page; give --url");
    if (kind == Kind::exit && is_page(source)) {
      return refusal("it needs a program; give --count-exec");
    }
    if (kind == Kind::http && (!source.fields.empty() || !source.metrics.empty())) {
      return refusal("it reads only the status; leave out --field and --metric");
    }
    const bool says_all = kind == Kind::http || kind == Kind::exit || kind == Kind::value;
    if (says_all && std::ranges::count(source.until, condition) != std::ssize(source.until)) {
      return refusal(
          "all conditions must hold at once, and this one leaves no room for another on the same "
          "source; give only one");
    }
  }
  return Done{};
}

Result<SourceKind> kind_of_page(const Settings& settings, const SourceSpec& page,
                                std::optional<SourceKind> format) {
  const bool has_metric = !page.metrics.empty();
  const bool has_part = has_metric || !page.fields.empty();
  if (has_metric && !page.fields.empty()) {
    return Error{"--field and --metric exclude each other on one page; give only one"};
  }
  const auto implied = has_metric ? SourceKind::prometheus : SourceKind::json;
  // A condition with no field is about the whole page, whatever its format.
  const bool is_whole_page = !page.until.empty() && !has_part;
  const auto kind = format.value_or(is_whole_page ? SourceKind::text : implied);
  if (has_part && kind != implied && (kind != SourceKind::text || has_metric)) {
    return settings.refusal(has_metric ? "--metric" : "--field",
                            fmt::format("--format {} has none; give only one", to_string(kind)));
  }
  if (kind == SourceKind::prometheus && !has_metric) {
    return Error{"--format prometheus needs a metric; name it with --metric"};
  }
  return kind;
}

/// Gives the page or the program at `position` the options that describe it.
Status complete(const Settings& settings, const GivenSources& given, Position position,
                SourceSpec& source) {
  source.until = values_for(position, given.conditions, given);
  if (!is_page(source)) return check_conditions(settings, source);
  source.fields = values_for(position, given.fields, given);
  source.metrics = values_for(position, given.metrics, given);
  if (const auto fits = check_conditions(settings, source); !fits) return fits;
  const auto formats = values_for(position, given.formats, given);
  const auto kind = kind_of_page(settings, source,
                                 formats.empty() ? std::nullopt : std::optional{formats.back()});
  if (!kind) return kind.failure();
  source.kind = *kind;
  if (source.kind == SourceKind::json && source.fields.empty() && source.until.empty()) {
    source.fields.push_back({{"connections"}, "/connections"});
  }
  return Done{};
}

/// Refuses an option that describes a page or a program, if there is none to describe.
Status check_strays(const Settings& settings, const GivenSources& given, bool names_a_source) {
  if (!given.conditions.empty() && given.sources.empty()) {
    const Condition& condition = given.conditions.begin()->second;
    return refusal_of(settings, condition,
                      condition.kind == Kind::http   ? "it needs a page; give --url"
                      : condition.kind == Kind::exit ? "it needs a program; give --count-exec"
                                                     : "it needs --url or --count-exec; give one");
  }
  if (std::ranges::any_of(given.sources | std::views::values, is_page)) return Done{};
  for (const auto& [option, is_given] : {std::pair{"--format", !given.formats.empty()},
                                         std::pair{"--metric", !given.metrics.empty()},
                                         std::pair{"--field", !given.fields.empty()}}) {
    // A --count-exec flag may have replaced the page that the variables describe.
    const bool is_replaced = names_a_source && settings.origin(option) != Origin::flag;
    if (is_given && !is_replaced) {
      return settings.refusal(option, "it describes a status page; give its --url too");
    }
  }
  return Done{};
}

/// A drain waits either for counts or for conditions.
Status check_mixture(const Settings& settings, const Plan& plan) {
  const auto conditions = plan.conditions();
  if (conditions.empty()) return Done{};
  const auto refusal = [&](std::string_view why) {
    return refusal_of(settings, conditions.front(), why);
  };
  if (plan.threshold > 0) return refusal("a condition has no --threshold; give only one");
  if (!plan.sql_client.empty()) return refusal("it asks the kernel; leave out --sql-client");
  for (const auto& source : plan.sources) {
    if (!source.until.empty()) continue;
    return refusal(fmt::format("{} has no condition; write an --until after it, such as value:0",
                               source.describe()));
  }
  return Done{};
}

}  // namespace

Status resolve_sources(const Settings& settings, const std::string& preset_url,
                       SourceKind preset_source, Plan& plan) {
  GivenSources given = settings.sources;
  // A condition about a port is a source by itself, and describes no other.
  Placed<SourceSpec> all;
  for (const auto& [position, condition] : given.conditions) {
    if (!is_about_a_port(condition)) continue;
    all.emplace(position, SourceSpec{.kind = SourceKind::listener, .until = {condition}});
  }
  std::erase_if(given.conditions, [](const auto& each) { return is_about_a_port(each.second); });

  const bool names_a_source = !all.empty() || !given.sources.empty() || !plan.sql_client.empty();
  if (!names_a_source && !preset_url.empty()) {
    given.sources.emplace(in_a_variable, SourceSpec{.url = preset_url});
  }
  if (const auto fits = check_strays(settings, given, names_a_source); !fits) return fits;
  if (const auto fits = check_places(given); !fits) return fits;
  for (auto [position, source] : given.sources) {
    if (const auto fits = complete(settings, given, position, source); !fits) return fits;
    all.emplace(position, std::move(source));
  }

  plan.source = plan.sql_client.empty() ? preset_source : SourceKind::mysql;
  for (auto& [position, source] : all) {
    if (plan.sources.empty() || source.kind == SourceKind::program) plan.source = source.kind;
    plan.sources.push_back(std::move(source));
  }
  return check_mixture(settings, plan);
}

}  // namespace ebbtide
