#include "ebbtide/kube/watch.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "ebbtide/core/escape.hpp"

namespace ebbtide::kube {
namespace {

/// The server is asked to end each watch after this long. A connection that died silently is
/// thus noticed, by its failure to end.
constexpr Duration lifetime = 60s;
constexpr int gone = 410;
constexpr int too_many_requests = 429;

Watch::State state_after(Reply::Kind kind) {
  switch (kind) {
    case Reply::Kind::expired:
      return Watch::State::expired;
    case Reply::Kind::denied:
    case Reply::Kind::rejected:
      return Watch::State::refused;
    default:
      return Watch::State::broken;
  }
}

}  // namespace

Watch::Watch(Api& api, Resource resource, Handler handler)
    : api_(api), resource_(std::move(resource)), handler_(std::move(handler)) {}

void Watch::start(std::string_view filter, std::string version) {
  version_ = std::move(version);
  state_ = State::running;
  ending_.reset();
  delivered_ = false;
  failure_ = {};
  client_.emplace(api_.runner().loop(), api_.connection().current_options());
  events_.emplace(JsonSplitter::Format::stream,
                  [this](const Value& event) { return take_event(event); });
  client_->send(
      {.url = fmt::format(
           "{}{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}&{}",
           api_.connection().access().server, resource_.path(), lifetime / 1s,
           percent_encode(version_), filter),
       .headers = {accept_json},
       .timeout = lifetime + 10s,
       .on_body = [this](std::string_view bytes) { return events_.value().feed(bytes); }},
      [this](const Result<http::Response>& response) { finish(response); });
}

void Watch::stop() {
  client_.reset();
  state_ = State::stopped;
}

Status Watch::take_event(const Value& event) {
  const auto type = event["type"].text();
  const auto object = event["object"];
  if (type == "ERROR") {
    // The stream began with 200, so the real status comes in an event.
    if (object["code"].integer() == gone) ending_ = State::expired;
    if (object["code"].integer() == too_many_requests) {
      ending_ = State::throttled;
      const auto seconds = object["details"]["retryAfterSeconds"].integer().value_or(1);
      retry_at_ = sys::now() + std::clamp<std::int64_t>(seconds, 1, 3600) * 1s;
    }
    return Error{object["message"].text()};
  }
  if (type.empty() || !object.exists()) {
    ending_ = State::refused;
    return Error{"the reply is not a stream of events"};
  }
  delivered_ = true;
  heard_at_ = wall_clock();
  if (type != "BOOKMARK") handler_(object, type == "DELETED");
  if (auto version = object["metadata"]["resourceVersion"].text(); !version.empty()) {
    version_ = std::move(version);
  }
  return Done{};
}

void Watch::finish(const Result<http::Response>& response) {
  state_ = State::stopped;
  if (response && response->ok()) {
    heard_at_ = wall_clock();
    return;
  }
  failure_ = read_reply(Verb::watch, resource_, response);
  if (response && response->status == too_many_requests) ending_ = State::throttled;
  if (response && (response->retry_after || ending_ == State::throttled)) {
    retry_at_ = sys::now() + response->retry_after.value_or(1s);
  }
  state_ = ending_.value_or(state_after(failure_.kind));
}

}  // namespace ebbtide::kube
