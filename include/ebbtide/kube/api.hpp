#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "ebbtide/kube/connection.hpp"
#include "ebbtide/kube/reply.hpp"

namespace ebbtide::kube {

/// The pause after `failures` in a row: `first`, doubled each time, up to `longest`.
Duration back_off(unsigned failures, Duration first, Duration longest);

enum class PatchType { json, merge };

/// Requests to the API server, repeated through outages. A call returns only an answer about the
/// object. It throws Fatal: with `failed` if the request is refused, and with `unknown` if there
/// is no answer by the deadline. A call made at or after the deadline still gets one try.
class Api {
 public:
  /// Hears why a request is about to be repeated, and an empty text once one gets through again.
  using Observer = std::function<void(const std::string& problem)>;

  Api(BlockingRunner& runner, ClusterAccess access, Instant deadline, Observer observer);

  const std::string& namespace_name() const { return connection_.access().namespace_name; }

  Reply get(const Resource& resource, std::string_view name);
  Reply patch(const Resource& resource, std::string_view name, PatchType type, std::string body);

  /// Visits every object that `selector` matches, a page at a time. If the list expires midway it
  /// calls `restart`, which must forget what was visited, and begins again.
  Reply list(const Resource& resource, std::string_view selector,
             const std::function<void(const Value&)>& visit, const std::function<void()>& restart);

  /// Pauses before the caller repeats a request that has failed `failures` times in a row.
  void wait_to_retry(const Reply& reply, unsigned failures);

 private:
  Reply call(Verb verb, const Resource& resource, http::Request request);

  BlockingRunner& runner_;
  Connection connection_;
  Instant deadline_;
  Observer observer_;
  std::vector<std::string> granted_;
  std::string problem_;
};

}  // namespace ebbtide::kube
