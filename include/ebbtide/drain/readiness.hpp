#pragma once

#include <functional>
#include <optional>

#include "ebbtide/drain/context.hpp"
#include "ebbtide/traffic/backend_ports.hpp"

namespace ebbtide::drain {

/// Whether the backend is ready: --ready-url answers 2xx, or without one, the backend listens.
class Readiness {
 public:
  /// Gets why it is not ready, or an empty text.
  using Callback = std::function<void(const std::string& problem)>;

  Readiness(Context& context, traffic::Scope scope)
      : context_(context), client_(context.new_client()), ports_(context.plan, scope) {}

  /// Calls back once, from the loop, within --probe-timeout.
  void check(Callback done);
  void cancel();

 private:
  Context& context_;
  http::Client client_;
  traffic::BackendPorts ports_;
  sys::Ticket turn_;
};

}  // namespace ebbtide::drain
