#include "ebbtide/rollout/verification.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "ebbtide/core/text.hpp"

namespace ebbtide::rollout {
namespace {

using report::Json;
using Kind = Ending::Kind;

constexpr std::array all_kinds{Kind::clean,  Kind::unsure, Kind::not_running, Kind::error,
                               Kind::unseen, Kind::lost,   Kind::killed};

Json text_or_null(const std::string& text) { return text.empty() ? Json{} : Json{text}; }

report::Fields to_fields(const Ending& ending) {
  const auto& verdict = ending.verdict;
  std::vector<Json> doubts;
  if (verdict) doubts.assign(verdict->doubts.begin(), verdict->doubts.end());
  return {{"name", ending.pod},
          {"node", ending.node},
          {"result", to_string(ending.kind)},
          {"container", text_or_null(ending.container)},
          {"exit_code", ending.exit_code},
          {"reason", text_or_null(ending.reason)},
          {"killed", ending.kind == Kind::unseen ? Json{} : Json{ending.kind == Kind::killed}},
          {"seconds", ending.duration ? Json{ending.duration->count()} : Json{}},
          {"verdict", verdict ? Json{to_string(verdict->grade)} : Json{}},
          {"doubts", Json::array(doubts)},
          {"requests_cut", verdict ? Json{verdict->requests_cut} : Json{}}};
}

std::string describe(const std::optional<Verdict>& verdict) {
  if (!verdict) return "no verdict";
  auto text = fmt::format("verdict {}", to_string(verdict->grade));
  if (!verdict->doubts.empty()) text += " (" + join(verdict->doubts, ", ") + ")";
  if (verdict->requests_cut > 0) text += ", " + counted(verdict->requests_cut, "request") + " cut";
  return text;
}

std::string describe(const Ending& ending) {
  if (ending.kind == Kind::not_running) return "it was not running";
  if (!ending.exit_code) return "it went away before its containers' exits were seen";
  return fmt::format(
      "container {} {} with status {}{}{}; {}", ending.container,
      ending.kind == Kind::killed ? "was killed at the end of its grace period," : "exited",
      *ending.exit_code, ending.reason == "OOMKilled" ? " (OOMKilled)" : "",
      ending.duration ? " after " + format_duration(*ending.duration) : "",
      describe(ending.verdict));
}

LogLevel level_of(const Ending& ending) {
  if (ending.fails_verification()) return LogLevel::error;
  return ending.kind > Kind::clean ? LogLevel::warn : LogLevel::info;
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

void Verification::add(std::vector<Ending> endings) {
  for (auto& ending : endings) {
    log_.write(level_of(ending), "pod_ended",
               fmt::format("pod {}: {}: {}", ending.pod, to_string(ending.kind), describe(ending)),
               to_fields(ending));
    endings_.push_back(std::move(ending));
  }
}

bool Verification::failed() const {
  return std::ranges::any_of(endings_, &Ending::fails_verification);
}

std::vector<std::string> Verification::names_of(Kind kind) const {
  std::vector<std::string> names;
  for (const auto& ending : endings_) {
    if (ending.kind == kind) names.push_back(ending.pod);
  }
  return names;
}

std::string Verification::summary() const {
  if (endings_.empty()) return "no old pod ended during the wait, so none was verified";
  auto text = "of " + counted(endings_.size(), "old pod");
  for (const auto kind : all_kinds) {
    auto names = names_of(kind);
    if (names.empty()) continue;
    text += fmt::format(", {} {}", names.size(), to_string(kind));
    if (kind > Kind::unsure) text += " (" + list_some(std::move(names)) + ")";
  }
  return text;
}

Json Verification::counts() const {
  report::Fields counts;
  for (const auto kind : all_kinds) counts.push_back({to_string(kind), names_of(kind).size()});
  return Json::object(counts);
}

Json Verification::pods() const {
  std::vector<Json> items;
  items.reserve(endings_.size());
  for (const auto& ending : endings_) items.push_back(Json::object(to_fields(ending)));
  return Json::array(items);
}

}  // namespace ebbtide::rollout
