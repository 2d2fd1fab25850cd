#include "ebbtide/kube/reply.hpp"

#include <fmt/core.h>

#include "ebbtide/core/escape.hpp"
#include "ebbtide/core/text.hpp"

namespace ebbtide::kube {
namespace {

using Kind = Reply::Kind;

std::string_view name_of(Verb verb) {
  if (verb == Verb::get) return "get";
  return verb == Verb::list ? "list" : "patch";
}

/// A gateway's `{}` must not pass for a list with no pods in it.
bool is_expected(Verb verb, const Value& body) {
  if (verb == Verb::list) return body["kind"].text().ends_with("List");
  return !body["metadata"]["uid"].text().empty();
}

Kind classify(int status, const Value& body) {
  switch (status) {
    case 401:
    case 403:
      return Kind::denied;
    case 404:
      return body["details"]["name"].text().empty() ? Kind::unserved : Kind::missing;
    case 409:
    case 422:
      return Kind::conflict;
    case 410:
      return Kind::expired;
    case 408:
    case 429:
      return Kind::transient;
    default:
      return status >= 500 ? Kind::transient : Kind::rejected;
  }
}

std::string explain(Verb verb, const Resource& resource, const http::Response& response,
                    const Value& body) {
  auto said = body["message"].text();
  if (said.empty()) said = excerpt(trim(response.body));
  auto text = fmt::format("HTTP {}: {}", response.status, said);
  if (response.status == 401) return text + "; the credential is missing, wrong or expired";
  if (response.status != 403) return text;
  return fmt::format(R"({}; it takes a role with verb "{}" on resource "{}" in API group "{}")",
                     text, name_of(verb), resource.plural, resource.group);
}

}  // namespace

std::string Resource::path() const {
  return fmt::format("{}{}/{}{}{}/{}", group.empty() ? "/api" : "/apis/", group, version,
                     namespace_name.empty() ? "" : "/namespaces/", percent_encode(namespace_name),
                     plural);
}

std::string describe(Verb verb, const Resource& resource) {
  return fmt::format(
      "{} {} in {}", name_of(verb), resource.plural,
      resource.namespace_name.empty() ? "all namespaces" : "namespace " + resource.namespace_name);
}

Reply read_reply(Verb verb, const Resource& resource, const Result<http::Response>& response) {
  const auto cannot = "cannot " + describe(verb, resource) + ": ";
  if (!response) {
    const bool untrusted = response.error().starts_with("the server's certificate");
    return {.kind = untrusted ? Kind::denied : Kind::transient,
            .problem = cannot + response.error()};
  }
  const auto parsed = Value::parse(response->body);
  const auto body = parsed ? *parsed : Value{};
  if (!response->ok()) {
    return {.kind = classify(response->status, body),
            .problem = cannot + explain(verb, resource, *response, body),
            .retry_after = response->retry_after};
  }
  if (is_expected(verb, body)) return {.kind = Kind::ok, .body = body};
  return {.problem = cannot + "the reply is not what an API server would send"};
}

}  // namespace ebbtide::kube
