#include <fmt/format.h>

#include "ebbtide/commands/cluster_link.hpp"
#include "ebbtide/core/exit.hpp"
#include "ebbtide/core/text.hpp"
#include "ebbtide/report/live_view.hpp"
#include "ebbtide/report/table.hpp"
#include "ebbtide/rollout/tracker.hpp"

namespace ebbtide::commands {
namespace {

using report::Json;
using rollout::RolloutState;
using Stage = rollout::RolloutStage;

constexpr Duration period = 500ms;
/// A status lags behind its pods, so a stall is believed only when it lasts.
constexpr Duration longest_stall = 2s;

std::string_view name_of(ExitCode code) {
  if (code == ExitCode::ok) return "complete";
  if (code == ExitCode::deadline) return "timeout";
  return code == ExitCode::unknown ? "unknown" : "failed";
}

report::Frame frame_of(const RolloutState& state) {
  report::Frame frame{.phase = state.progress.stage == Stage::draining ? "draining" : "rolling",
                      .note = state.progress.reason,
                      .noun = "terminating pod",
                      .count = state.terminating};
  std::vector<report::Row> rows;
  for (const auto& pod : state.pods) rows.push_back({pod.name, pod.node, "until " + pod.deadline});
  frame.details = report::align(rows);
  return frame;
}

std::string name_pods(std::span<const rollout::Pod> pods) {
  constexpr std::size_t most = 20;
  std::vector<std::string> names;
  for (const auto& pod : pods.first(std::min(pods.size(), most))) {
    names.push_back(fmt::format("{} (until {})", pod.name, pod.deadline));
  }
  if (pods.size() > most) names.push_back(fmt::format("and {} more", pods.size() - most));
  return names.empty() ? "" : ": " + join(names, ", ");
}

Json to_json(std::span<const rollout::Pod> pods) {
  std::vector<Json> items;
  for (const auto& pod : pods) {
    items.push_back(
        Json::object({{"name", pod.name}, {"node", pod.node}, {"deadline", pod.deadline}}));
  }
  return Json::array(items);
}

/// Keeps `state` up to date until the wait is over.
ExitCode wait(ClusterLink& link, const rollout::WorkloadName& workload, RolloutState& state,
              report::Log& log) {
  const bool live = report::LiveView::suits(log);
  for (auto moving_at = sys::now();; link.pause(period)) {
    const bool last = link.out_of_time();
    const auto earlier = state.progress.reason;
    state = rollout::look_at_rollout(
        link.api, workload, last || live ? rollout::Detail::names : rollout::Detail::count);
    const auto& [stage, reason] = state.progress;
    if (stage == Stage::complete) return ExitCode::ok;
    if (stage != Stage::stalled) moving_at = sys::now();
    const bool stuck = stage == Stage::stalled && (last || sys::now() - moving_at >= longest_stall);
    if (stage == Stage::failed || stuck) return ExitCode::failed;
    if (last) return ExitCode::deadline;
    if (reason == earlier) continue;
    log.write(live ? LogLevel::debug : LogLevel::info, "progress",
              to_string(workload) + ": " + reason, {{"terminating", state.terminating}});
  }
}

}  // namespace

int rollout_wait(const rollout::WorkloadName& workload, const ClusterRequest& request,
                 report::Log& log) {
  ClusterLink link{request, log};
  RolloutState state{.progress = {.reason = "asking the API server"}};
  ExitCode code{};
  try {
    const report::LiveView view{link.runner.loop(), log, [&] {
                                  auto frame = frame_of(state);
                                  frame.elapsed = link.elapsed();
                                  frame.limit = request.timeout;
                                  return frame;
                                }};
    code = wait(link, workload, state, log);
  } catch (const Fatal& error) {
    code = error.code();
    state = {.progress = {.reason = error.what()}};
  }
  const report::Fields result{{"outcome", name_of(code)},
                              {"workload", to_string(workload)},
                              {"namespace", link.api.namespace_name()},
                              {"seconds", to_seconds(link.elapsed())},
                              {"reason", state.progress.reason},
                              {"terminating", state.terminating},
                              {"pods", to_json(state.pods)}};
  log.write(
      code == ExitCode::ok ? LogLevel::info : LogLevel::error, "summary",
      fmt::format("{}: {} after {}: {}{}", to_string(workload), name_of(code),
                  format_elapsed(link.elapsed()), state.progress.reason, name_pods(state.pods)),
      result);
  if (request.json) report::print_result(Json::object(result).text());
  return static_cast<int>(code);
}

}  // namespace ebbtide::commands
