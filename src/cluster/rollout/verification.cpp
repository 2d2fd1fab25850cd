#include "ebbtide/cluster/rollout/verification.hpp"

#include <algorithm>
#include <functional>

#include <fmt/core.h>

#include "ebbtide/base/core/text.hpp"
#include "ebbtide/cluster/stops/field_values.hpp"

namespace ebbtide::rollout {
namespace {

using report::Json;
using stops::PodEnding;
using stops::Stop;

report::Fields to_fields(const Stop& stop) {
  const bool unseen = stop.result == PodEnding::unseen;
  report::Fields fields{{"name", stop.pod},
                        {"node", stop.node},
                        {"result", to_string(stop.result)},
                        {"container", stops::text_or_null(stop.container)},
                        {"exit_code", stop.exit_code},
                        {"reason", stops::text_or_null(stop.reason)},
                        {"killed", unseen ? Json{} : Json{stop.result == PodEnding::killed}},
                        {"seconds", stop.duration}};
  for (auto& field : stops::verdict_fields(stop.message)) fields.push_back(std::move(field));
  return fields;
}

}  // namespace

std::string list_some(std::vector<std::string> names) {
  constexpr std::size_t most = 20;
  if (names.size() > most) {
    names[most] = fmt::format("and {} more", names.size() - most);
    names.resize(most + 1);
  }
  return join(names, ", ");
}

void Verification::add(std::vector<Stop> endings) {
  for (auto& stop : endings) {
    const auto level = stop.result > PodEnding::clean ? LogLevel::warn : LogLevel::info;
    log_.write(fail_on_.matches(stop) ? LogLevel::error : level, "pod_ended",
               fmt::format("pod {}: {}: {}", stop.pod, to_string(stop.result), describe(stop)),
               to_fields(stop));
    endings_.push_back(std::move(stop));
  }
}

bool Verification::failed() const {
  return (fail_on_.has_unverified() && !unseen_rollouts_.empty()) ||
         std::ranges::any_of(endings_, [&](const Stop& stop) { return fail_on_.matches(stop); });
}

std::string Verification::summary() const {
  if (endings_.empty()) return "no old pod ended during the wait, so none was verified";
  auto text = "of " + counted(endings_.size(), "old pod");
  const auto mention = [&](std::string_view word, bool by_name, const auto& applies) {
    std::vector<std::string> names;
    for (const auto& stop : endings_) {
      if (applies(stop)) names.push_back(stop.pod);
    }
    if (names.empty()) return;
    text += fmt::format(", {} {}", names.size(), word);
    if (by_name) text += " (" + list_some(std::move(names)) + ")";
  };
  for (const auto result : stops::all_endings) {
    mention(to_string(result), result > PodEnding::unsure || fail_on_.has(to_string(result)),
            [&](const Stop& stop) { return stop.result == result; });
  }
  if (fail_on_.has_unverified()) mention("unverified", true, std::mem_fn(&Stop::is_unverified));
  if (!unseen_rollouts_.empty()) text += "; no old pod was seen of " + list_some(unseen_rollouts_);
  return text;
}

Json Verification::counts() const {
  stops::EndingCounts counts;
  for (const auto& stop : endings_) ++counts[stop.result];
  return counts.to_json();
}

Json Verification::pods() const {
  std::vector<Json> items;
  items.reserve(endings_.size());
  for (const auto& stop : endings_) items.push_back(Json::object(to_fields(stop)));
  return Json::array(items);
}

}  // namespace ebbtide::rollout
