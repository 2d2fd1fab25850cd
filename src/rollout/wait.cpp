#include "ebbtide/rollout/wait.hpp"

#include <fmt/core.h>

#include "ebbtide/report/live_view.hpp"
#include "ebbtide/report/table.hpp"
#include "ebbtide/rollout/tracker.hpp"
#include "ebbtide/rollout/verification.hpp"

namespace ebbtide::rollout {
namespace {

using report::Json;
using Stage = RolloutStage;

constexpr Duration look_period = 500ms;
/// A status lags behind its pods, so a stall is believed only when it has lasted this long.
constexpr Duration longest_stall = 2s;

std::string_view name_of(ExitCode code) {
  if (code == ExitCode::ok) return "complete";
  if (code == ExitCode::deadline) return "timeout";
  return code == ExitCode::unknown ? "unknown" : "failed";
}

std::string name_pods(std::span<const Pod> pods) {
  std::vector<std::string> names;
  for (const auto& pod : pods)
    names.push_back(fmt::format("{} (until {})", pod.name, pod.deadline));
  return names.empty() ? "" : ": " + list_some(std::move(names));
}

Json to_json(std::span<const Pod> pods) {
  std::vector<Json> items;
  for (const auto& pod : pods) {
    items.push_back(
        Json::object({{"name", pod.name}, {"node", pod.node}, {"deadline", pod.deadline}}));
  }
  return Json::array(items);
}

class Wait {
 public:
  Wait(kube::Api& api, const WaitSettings& settings, report::Log& log)
      : api_(api),
        settings_(settings),
        log_(log),
        tracker_(api, settings.workload,
                 [this](const std::string& problem) { report_fallback(problem); }),
        verification_(log) {}

  ExitCode run() {
    ExitCode code{};
    try {
      const report::LiveView view{api_.runner().loop(), log_, [this] { return frame(); }};
      code = follow();
    } catch (const Fatal& error) {
      code = error.code();
      // If the time ran out in the middle of a look, the look before it is still the best report.
      if (code != ExitCode::deadline || !state_.terminating) {
        state_ = {.progress = {.reason = error.what()}};
      }
    }
    collect_endings(true);
    // This comes before a time-out, since waiting again could never find those pods.
    if (verification_.failed()) code = ExitCode::failed;
    report_result(code);
    return code;
  }

 private:
  Duration elapsed() const { return sys::now() - settings_.start; }

  ExitCode follow() {
    const bool live = report::LiveView::suits(log_);
    for (auto moving_at = sys::now();; api_.runner().pause(look_period)) {
      const bool last = api_.runner().out_of_time();
      const auto earlier = state_.progress.reason;
      state_ = tracker_.look(last || live || settings_.verify ? Detail::names : Detail::count);
      collect_endings(false);
      const auto& [stage, reason] = state_.progress;
      if (stage != Stage::stalled) moving_at = sys::now();
      if (const auto code = outcome_of(stage, sys::now() - moving_at, last)) return *code;
      if (reason == earlier) continue;
      log_.write(live ? LogLevel::debug : LogLevel::info, "progress",
                 to_string(settings_.workload) + ": " + reason,
                 {{"terminating", state_.terminating}});
    }
  }

  void collect_endings(bool finally) {
    auto endings = tracker_.take_endings(finally);
    if (settings_.verify) verification_.add(std::move(endings));
  }

  void report_fallback(const std::string& problem) {
    log_.write(settings_.verify ? LogLevel::warn : LogLevel::info, "polling",
               fmt::format("{}; listing the pods instead{}", problem,
                           settings_.verify ? ", which misses how most of them end" : ""),
               {{"reason", problem}});
  }

  void report_result(ExitCode code) {
    const auto name = to_string(settings_.workload);
    const auto time = elapsed();
    const auto& progress = state_.progress.reason;
    const auto verified = settings_.verify ? "; " + verification_.summary() : "";
    report::Fields result{{"outcome", name_of(code)},           {"workload", name},
                          {"namespace", api_.namespace_name()}, {"seconds", to_seconds(time)},
                          {"reason", progress + verified},      {"terminating", state_.terminating},
                          {"pods", to_json(state_.pods)}};
    if (settings_.verify) result.push_back({"results", verification_.counts()});
    log_.write(code == ExitCode::ok ? LogLevel::info : LogLevel::error, "summary",
               fmt::format("{}: {} after {}: {}{}{}", name, name_of(code), format_elapsed(time),
                           progress, name_pods(state_.pods), verified),
               result);
    if (!settings_.print_json) return;
    // The log has had a line for each of these already.
    if (settings_.verify) result.push_back({"ended", verification_.pods()});
    report::print_result(Json::object(result).text());
  }

  report::Frame frame() const {
    std::vector<report::Row> rows;
    for (const auto& pod : state_.pods)
      rows.push_back({pod.name, pod.node, "until " + pod.deadline});
    return {.phase = state_.progress.stage == Stage::draining ? "draining" : "rolling",
            .note = state_.progress.reason,
            .noun = "terminating pod",
            .count = state_.terminating,
            .elapsed = elapsed(),
            .limit = settings_.timeout,
            .details = report::align(rows)};
  }

  kube::Api& api_;
  const WaitSettings& settings_;
  report::Log& log_;
  Tracker tracker_;
  Verification verification_;
  RolloutState state_{.progress = {.reason = "asking the API server"}};
};

}  // namespace

std::optional<ExitCode> outcome_of(RolloutStage stage, Duration stalled_for, bool out_of_time) {
  if (stage == Stage::complete) return ExitCode::ok;
  const bool stuck = stage == Stage::stalled && (out_of_time || stalled_for >= longest_stall);
  if (stage == Stage::failed || stuck) return ExitCode::failed;
  if (out_of_time) return ExitCode::deadline;
  return std::nullopt;
}

ExitCode wait_for_rollout(kube::Api& api, const WaitSettings& settings, report::Log& log) {
  return Wait{api, settings, log}.run();
}

}  // namespace ebbtide::rollout
