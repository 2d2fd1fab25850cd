#include "ebbtide/kube/api.hpp"

#include <algorithm>

#include "ebbtide/core/escape.hpp"
#include "ebbtide/core/exit.hpp"

namespace ebbtide::kube {
namespace {

using Kind = Reply::Kind;

constexpr std::string_view first_page = "?limit=500";
constexpr std::size_t largest_reply = std::size_t{128} << 20;
constexpr Duration shortest_request = 5s;
constexpr Duration longest_request = 30s;

std::string object_path(const Resource& resource, std::string_view name) {
  return resource.path() + "/" + percent_encode(name);
}

}  // namespace

Duration back_off(unsigned failures, Duration first, Duration longest) {
  Duration pause = first;
  for (; failures > 1 && pause < longest; --failures) pause *= 2;
  return std::min(pause, longest);
}

Api::Api(BlockingRunner& runner, ClusterAccess access, Instant deadline, Observer observer)
    : runner_(runner),
      connection_(runner, std::move(access)),
      deadline_(deadline),
      observer_(std::move(observer)) {}

void Api::wait_to_retry(const Reply& reply, unsigned failures) {
  const auto now = sys::now();
  if (now >= deadline_) throw Fatal(ExitCode::unknown, reply.problem);
  if (std::exchange(problem_, reply.problem) != reply.problem) observer_(problem_);
  const auto asked = now + reply.retry_after.value_or(0s);
  runner_.sleep_until(std::min(std::max(asked, now + back_off(failures, 250ms, 5s)), deadline_));
  if (asked > deadline_) throw Fatal(ExitCode::unknown, reply.problem);
}

Reply Api::call(Verb verb, const Resource& resource, http::Request request) {
  request.headers.emplace_back("Accept: application/json");
  request.keep_alive = true;
  request.body_limit = largest_reply;
  const auto right = describe(verb, resource);
  const bool granted = std::find(granted_.begin(), granted_.end(), right) != granted_.end();
  for (unsigned failures = 0;;) {
    request.timeout = std::clamp(deadline_ - sys::now(), shortest_request, longest_request);
    auto reply = read_reply(verb, resource, connection_.send(request));
    // An API server that has just started denies requests until it has loaded its roles.
    if (reply.kind == Kind::transient || (reply.kind == Kind::denied && granted)) {
      wait_to_retry(reply, ++failures);
      continue;
    }
    if (reply.kind == Kind::denied || reply.kind == Kind::rejected) {
      throw Fatal(ExitCode::failed, reply.problem);
    }
    if (!granted) granted_.push_back(right);
    if (reply.ok() && !std::exchange(problem_, {}).empty()) observer_(problem_);
    reply.repeated = failures > 0;
    return reply;
  }
}

Reply Api::get(const Resource& resource, std::string_view name) {
  return call(Verb::get, resource, {.url = object_path(resource, name)});
}

Reply Api::patch(const Resource& resource, std::string_view name, PatchType type,
                 std::string body) {
  return call(Verb::patch, resource,
              {.method = "PATCH",
               .url = object_path(resource, name),
               .headers = {type == PatchType::json ? "Content-Type: application/json-patch+json"
                                                   : "Content-Type: application/merge-patch+json"},
               .body = std::move(body)});
}

Reply Api::list(const Resource& resource, std::string_view selector,
                const std::function<void(const Value&)>& visit,
                const std::function<void()>& restart) {
  auto start = resource.path().append(first_page);
  if (!selector.empty()) start += "&labelSelector=" + percent_encode(selector);
  unsigned expiries = 0;
  for (auto url = start;;) {
    auto page = call(Verb::list, resource, {.url = url});
    if (page.kind == Kind::expired) {
      wait_to_retry(page, ++expiries);
      restart();
      url = start;
      continue;
    }
    if (!page.ok()) return page;
    for (const auto& item : page.body["items"].items()) visit(item);
    const auto token = page.body["metadata"]["continue"].text();
    if (token.empty()) return {.kind = Kind::ok};
    url = start + "&continue=" + percent_encode(token);
  }
}

}  // namespace ebbtide::kube
