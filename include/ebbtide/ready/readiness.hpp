#pragma once

#include <functional>
#include <optional>

#include "ebbtide/http/client.hpp"
#include "ebbtide/traffic/discovery.hpp"

namespace ebbtide::ready {

/// Checks whether the backend is ready: whether --ready-url answers 2xx, or without that option,
/// whether the backend listens on a TCP port.
class Readiness {
 public:
  /// An error says why the backend is not ready.
  using Callback = std::function<void(const Status&)>;

  /// `plan` must outlive this. `observer` is shown the sockets of the checks.
  Readiness(sys::Loop& loop, const Plan& plan, traffic::Scope scope,
            http::Client::SocketObserver observer)
      : loop_(loop),
        plan_(plan),
        client_(loop, plan.http, std::move(observer)),
        discovery_(plan, scope) {}

  /// Calls back once, from the loop.
  void check(Callback done);
  void cancel();

 private:
  void look_for_listener(const Callback& done);

  sys::Loop& loop_;
  const Plan& plan_;
  http::Client client_;
  traffic::Discovery discovery_;
  sys::Ticket turn_;
};

}  // namespace ebbtide::ready
