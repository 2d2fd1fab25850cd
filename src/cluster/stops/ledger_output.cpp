#include "ebbtide/cluster/stops/ledger_output.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/core.h>

#include "ebbtide/base/core/escape.hpp"
#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/report/table.hpp"
#include "ebbtide/cluster/stops/field_values.hpp"

namespace ebbtide::stops {
namespace {

using report::Json;

constexpr std::size_t widest_picture = 20;

/// One workload, as it is printed.
struct Entry {
  std::string_view namespace_name;
  std::string_view name;
  const WorkloadHistory* history = nullptr;
  Recommendation recommendation;
  PodEnding worst = PodEnding::not_running;

  /// The heading under which it is only named, or nothing if it needs a row of its own.
  std::string_view heading() const {
    const auto finding = recommendation.advice.name;
    if (worst > PodEnding::unsure) return "";
    if (finding == "unmeasured") return "Not measured";
    if (history->unverified() > 0) return "";
    if (finding == "too_few_stops") return "Too few stops for advice";
    return finding == "keep_sleep" ? "Nothing to change" : "";
  }
};

std::vector<Entry> worst_first(const Ledger& ledger) {
  std::vector<Entry> entries;
  for (const auto& [key, history] : ledger.workloads()) {
    const auto [namespace_name, name] = cut(key, ' ');
    auto& entry = entries.emplace_back(Entry{namespace_name, name, &history, history.recommend()});
    for (const auto ending : all_endings) {
      if (history.results()[ending] > 0) entry.worst = std::max(entry.worst, ending);
    }
  }
  std::ranges::sort(entries, [](const Entry& a, const Entry& b) {
    return std::tie(b.worst, a.namespace_name, a.name) <
           std::tie(a.worst, b.namespace_name, b.name);
  });
  return entries;
}

/// Requests against time, followed by the time that the picture spans: `█▃▁▁▁ 5s`.
std::string draw(const std::vector<std::uint64_t>& arrivals, bool unicode) {
  if (arrivals.empty()) return "-";
  const auto seconds_in_cell = (arrivals.size() + widest_picture - 1) / widest_picture;
  std::vector<std::uint64_t> cells((arrivals.size() + seconds_in_cell - 1) / seconds_in_cell);
  for (std::size_t i = 0; i < arrivals.size(); ++i) cells[i / seconds_in_cell] += arrivals[i];
  const auto highest = std::max<std::uint64_t>(*std::ranges::max_element(cells), 1);
  const auto steps = split(unicode ? "· ▁ ▂ ▃ ▄ ▅ ▆ ▇ █" : "_ . , - = + * #", " ");
  std::string picture;
  // Rounded up, so that a single late request shows.
  for (const auto cell : cells)
    picture += steps.at((cell * (steps.size() - 1) + highest - 1) / highest);
  return fmt::format("{} {}s", picture, arrivals.size());
}

std::string list_results(const WorkloadHistory& history) {
  std::vector<std::string> parts;
  const auto add = [&](std::uint64_t count, std::string_view word) {
    if (count > 0) parts.push_back(fmt::format("{} {}", count, word));
  };
  for (auto ending = all_endings.rbegin(); *ending != PodEnding::clean; ++ending) {
    add(history.results()[*ending], to_string(*ending));
  }
  add(history.unverified(), "unverified");
  add(history.results()[PodEnding::clean] - history.unverified(), "clean");
  return join(parts, ", ");
}

std::string time_or_dash(const std::optional<Duration>& time) {
  return time ? format_duration(
                    std::chrono::round<std::chrono::duration<std::int64_t, std::deci>>(*time))
              : "-";
}

Json to_json(const Entry& entry) {
  const auto& history = *entry.history;
  const auto& [advice, annotations] = entry.recommendation;
  const auto* const current = history.current();
  const auto& arrivals = history.arrivals();
  report::Fields to_set;
  for (const auto& [key, value] : annotations) to_set.push_back({key, value});
  return Json::object({{"namespace", entry.namespace_name},
                       {"workload", entry.name},
                       {"status", text_or_null(history.status())},
                       {"stops", history.stops()},
                       {"results", history.results().to_json()},
                       {"unverified", history.unverified()},
                       {"requests_cut", history.requests_cut()},
                       {"median_seconds", history.median_duration()},
                       {"longest_seconds", history.longest_duration()},
                       {"sleep", current != nullptr ? current->sleep() : Json{}},
                       {"traffic_ended", current != nullptr ? current->last_call() : Json{}},
                       {"arrivals", Json::array({arrivals.begin(), arrivals.end()})},
                       {"suggested_sleep", advice.sleep},
                       {"annotations", Json::object(to_set)},
                       {"finding", advice.name},
                       {"advice", advice.text}});
}

}  // namespace

std::vector<std::string> to_table(const Ledger& ledger, bool unicode) {
  const auto first = ledger.coverage().first();
  if (!first) return {"No stops."};
  std::vector lines{fmt::format("{} from {} to {}", counted(ledger.stops(), "stop"),
                                kube::format_timestamp(*first),
                                kube::format_timestamp(ledger.coverage().last().value()))};
  std::vector<report::Row> rows{
      {"NAMESPACE", "WORKLOAD", "STOPS", "RESULTS", "MEDIAN", "LONGEST", "REQUESTS OVER TIME"}};
  std::vector<std::string> notes;
  std::map<std::string, std::string> short_lines;
  for (const auto& entry : worst_first(ledger)) {
    const auto& history = *entry.history;
    const auto status = history.status().empty() ? "" : " (" + history.status() + ")";
    if (const std::string heading{entry.heading()}; !heading.empty()) {
      auto& line = short_lines[heading];
      line += fmt::format("{} {}/{}{}", line.empty() ? heading + ":" : ",", entry.namespace_name,
                          entry.name, status);
      continue;
    }
    rows.push_back({std::string{entry.namespace_name}, std::string{entry.name},
                    std::to_string(history.stops()), list_results(history),
                    time_or_dash(history.median_duration()),
                    time_or_dash(history.longest_duration()), draw(history.arrivals(), unicode)});
    notes.push_back((status.empty() ? "  " : "  [" + history.status() + "] ") +
                    entry.recommendation.advice.text);
  }
  const auto aligned = report::align(rows);
  if (!notes.empty()) lines.push_back(aligned.front());
  for (std::size_t i = 0; i < notes.size(); ++i) {
    lines.push_back(aligned[i + 1]);
    lines.push_back(escape(notes[i]));
  }
  for (const auto& [heading, line] : short_lines) lines.push_back(escape(line));
  return lines;
}

report::Fields to_fields(const Ledger& ledger) {
  std::vector<Json> workloads;
  for (const auto& entry : worst_first(ledger)) workloads.push_back(to_json(entry));
  return {{"from", time_or_null(ledger.coverage().first())},
          {"to", time_or_null(ledger.coverage().last())},
          {"stops", ledger.stops()},
          {"gaps", ledger.coverage().gaps().size()},
          {"duplicates", ledger.duplicates()},
          {"workloads", Json::array(workloads)}};
}

}  // namespace ebbtide::stops
