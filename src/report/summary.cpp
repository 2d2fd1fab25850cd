#include "ebbtide/report/summary.hpp"

#include <fcntl.h>

#include <algorithm>

#include <fmt/format.h>

#include "ebbtide/core/escape.hpp"
#include "ebbtide/core/text.hpp"
#include "ebbtide/report/peers.hpp"
#include "ebbtide/sys/files.hpp"
#include "ebbtide/sys/rehearsal.hpp"

namespace ebbtide::report {
namespace {

std::string opening(Outcome outcome) {
  std::string words{to_string(outcome)};
  std::replace(words.begin(), words.end(), '_', ' ');
  return words + " after ";
}

bool is_summary(std::string_view text) {
  for (int outcome = 0; outcome <= static_cast<int>(Outcome::failed); ++outcome) {
    if (text.starts_with(opening(static_cast<Outcome>(outcome)))) return true;
  }
  return false;
}

std::vector<std::string> names_of(const std::vector<Doubt>& doubts) {
  std::vector<std::string> names;
  for (const auto doubt : doubts) names.emplace_back(to_string(doubt));
  return names;
}

std::string describe(const Verdict& verdict) {
  auto text = fmt::format("verdict {}", verdict.name());
  if (!verdict.is_clean()) text += fmt::format(" ({})", join(names_of(verdict.doubts), ", "));
  if (verdict.is_lost()) text += fmt::format(", {} cut", counted(verdict.requests_cut, "request"));
  return text;
}

}  // namespace

std::string describe(const Summary& summary) {
  std::vector parts{describe(summary.verdict)};
  if (!summary.reason.empty()) parts.push_back(summary.reason);
  if (summary.left) parts.push_back(describe_left(*summary.left, summary.peers));
  if (summary.at_start) parts.push_back(fmt::format("{} at the start", *summary.at_start));
  if (summary.regular_peer) {
    parts.push_back(
        fmt::format("only {} kept coming, at even intervals", to_string(*summary.regular_peer)));
  }
  parts.push_back(summary.signal != no_signal ? "sent " + signal_name(summary.signal)
                                              : "sent no signal");
  std::vector<std::string> times;
  for (const auto& [phase, time] : summary.phases) {
    if (time >= 50ms) times.push_back(fmt::format("{} {}", to_string(phase), format_elapsed(time)));
  }
  if (!times.empty()) parts.push_back(join(times, ", "));
  return opening(summary.outcome) + format_elapsed(summary.elapsed) + ": " + join(parts, "; ");
}

Fields to_fields(const Summary& summary) {
  Fields phases;
  for (const auto& [phase, time] : summary.phases) {
    phases.push_back({to_string(phase), to_seconds(time)});
  }
  const auto doubts = names_of(summary.verdict.doubts);
  return {
      {"outcome", to_string(summary.outcome)},
      {"seconds", to_seconds(summary.elapsed)},
      {"phases", Json::object(phases)},
      {"connections_at_start", summary.at_start},
      {"connections_left", summary.left},
      {"signal", summary.signal != no_signal ? Json{signal_name(summary.signal)} : Json{}},
      {"peers", to_json(summary.peers)},
      {"reason", summary.reason.empty() ? Json{} : Json{summary.reason}},
      {"verdict", summary.verdict.name()},
      {"doubts", Json::array({doubts.begin(), doubts.end()})},
      {"requests_cut", summary.verdict.requests_cut},
      {"regular_peer", summary.regular_peer ? Json{to_string(*summary.regular_peer)} : Json{}},
  };
}

void write_termination_log(const Summary& summary) {
  if (sys::is_rehearsal()) return;
  constexpr std::size_t kubelet_limit = 4096;
  const auto file = sys::open_file("/dev/termination-log", O_RDWR | O_APPEND);
  const auto earlier = sys::read_all(file, kubelet_limit);
  if (!earlier) return;
  const bool ours = is_summary(*earlier) && cut(*earlier, '\n').second.empty();
  if (!earlier->empty() && (!ours || ::ftruncate(file.get(), 0) != 0)) return;
  (void)sys::write_all(file.get(), escape(describe(summary)).substr(0, kubelet_limit - 1) + "\n");
}

}  // namespace ebbtide::report
