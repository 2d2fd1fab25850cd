#include "ebbtide/rollout/pod_feed.hpp"

#include <utility>

#include "ebbtide/core/escape.hpp"
#include "ebbtide/core/exit.hpp"

namespace ebbtide::rollout {
namespace {

using State = kube::Watch::State;

/// Resuming replays the missed events and a list loses them, so a watch gets a few tries.
constexpr unsigned most_failures = 4;

}  // namespace

PodFeed::PodFeed(kube::Api& api, PodTable& table, Observer on_fallback)
    : api_(api),
      table_(table),
      on_fallback_(std::move(on_fallback)),
      resource_{"", "v1", "pods", api.namespace_name()},
      watch_(api, resource_, [this](const kube::Value& object, bool deleted) {
        ++events_;
        deleted ? table_.remove(read_pod(object)) : table_.update(read_pod(object));
      }) {}

void PodFeed::sync(const std::string& selector) {
  just_listed_ = false;
  const bool same_selector = std::exchange(selector_, selector) == selector;
  const auto state = watch_.state();
  if (!same_selector || !watching_ || state == State::expired) return relist();

  const bool failed = state == State::broken || state == State::refused;
  failures_ = failed && !watch_.has_delivered() ? failures_ + 1 : 0;
  if (state == State::running) return;
  // A watch that has worked is also refused for a moment by an API server that is restarting.
  if (state == State::refused && events_ == 0) return fall_back(1min);
  if (failures_ >= most_failures) return fall_back(10s);
  watch_from(watch_.version());
}

void PodFeed::fall_back(Duration time) {
  if (!std::exchange(fallback_reported_, true)) on_fallback_(watch_.failure().problem);
  next_watch_ = sys::now() + time;
  relist();
}

void PodFeed::relist() {
  watch_.stop();
  watching_ = false;
  std::vector<Pod> pods;
  const auto reply = api_.list(
      resource_, selector_.value(),
      [&](const kube::Value& item) { pods.push_back(read_pod(item)); }, [&] { pods.clear(); });
  if (!reply.ok()) throw Fatal(ExitCode::failed, reply.problem);
  table_.replace(std::move(pods));
  just_listed_ = true;
  failures_ = 0;
  auto version = reply.body["metadata"]["resourceVersion"].text();
  if (!version.empty() && !is_polling()) watch_from(std::move(version));
}

void PodFeed::watch_from(std::string version) {
  watching_ = true;
  watch_.start("labelSelector=" + percent_encode(selector_.value()), std::move(version));
}

}  // namespace ebbtide::rollout
