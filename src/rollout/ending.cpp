#include "ebbtide/rollout/ending.hpp"

#include <algorithm>
#include <array>
#include <csignal>

#include "ebbtide/core/exit.hpp"
#include "ebbtide/core/time.hpp"

namespace ebbtide::rollout {
namespace {

using Kind = Ending::Kind;

/// A deletion is timed by the API server's clock and an exit by the node's, both in whole seconds.
constexpr std::chrono::seconds clock_error = 3s;

/// An init container, or one that had crashed, ended before the stop and says nothing about it.
bool ended_earlier(const Pod& pod, const Container& container) {
  if (container.awaited) return false;
  if (!pod.stop || !container.finished_at) return container.is_init;
  return *container.finished_at + (container.is_init ? 0s : clock_error) < pod.stop->begun;
}

bool was_killed(const Pod& pod, const Container& container) {
  if (container.exit_code != status_for_signal(SIGKILL) || container.reason == "OOMKilled") {
    return false;
  }
  // A KILL well before the end of the grace period was not the kubelet's.
  return !pod.stop || !container.finished_at ||
         *container.finished_at + clock_error >= pod.stop->deadline;
}

Kind judge_container(const Pod& pod, const Container& container) {
  if (!container.exit_code) {
    // Unless the pod is finished, a container that was last seen waiting may have started since.
    return container.awaited || !pod.finished ? Kind::unseen : Kind::not_running;
  }
  if (ended_earlier(pod, container)) return Kind::not_running;
  if (was_killed(pod, container)) return Kind::killed;
  const auto& verdict = container.verdict;
  if (verdict && verdict->grade == Verdict::Grade::lost) return Kind::lost;
  // Dying of TERM is how a server without a handler ends after ebbtide has drained it.
  const bool expected =
      container.exit_code == 0 || (verdict && container.exit_code == status_for_signal(SIGTERM));
  if (!expected) return Kind::error;
  return verdict && verdict->grade == Verdict::Grade::unsure ? Kind::unsure : Kind::clean;
}

void combine(std::optional<Verdict>& total, const Verdict& verdict) {
  if (!total) total.emplace();
  total->grade = std::max(total->grade, verdict.grade);
  total->requests_cut += verdict.requests_cut;
  for (const auto& doubt : verdict.doubts) {
    if (std::ranges::find(total->doubts, doubt) == total->doubts.end()) {
      total->doubts.push_back(doubt);
    }
  }
}

}  // namespace

std::string_view to_string(Kind kind) {
  constexpr std::array<std::string_view, 7> names{"not_running", "clean", "unsure", "error",
                                                  "unseen",      "lost",  "killed"};
  return names.at(static_cast<std::size_t>(kind));
}

Ending judge_ending(const Pod& pod) {
  Ending ending{.pod = pod.name, .node = pod.node};
  // A pod that was scheduled may have started its containers without our seeing it.
  if (pod.containers.empty() && !pod.node.empty()) ending.kind = Kind::unseen;
  for (const auto& container : pod.containers) {
    const auto kind = judge_container(pod, container);
    if (kind == Kind::not_running) continue;
    if (kind > ending.kind) {
      ending.kind = kind;
      ending.container = container.name;
      ending.exit_code = container.exit_code;
      ending.reason = container.reason;
    }
    if (container.verdict) combine(ending.verdict, *container.verdict);
    if (pod.stop && container.finished_at) {
      ending.duration =
          std::max(ending.duration.value_or(0s), *container.finished_at - pod.stop->begun);
    }
  }
  if (ending.kind == Kind::unseen) ending.duration.reset();
  return ending;
}

}  // namespace ebbtide::rollout
