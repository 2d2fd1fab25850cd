#pragma once

#include "ebbtide/core/plan.hpp"
#include "ebbtide/http/client.hpp"
#include "ebbtide/report/log.hpp"
#include "ebbtide/sys/reaper.hpp"
#include "ebbtide/traffic/own_connections.hpp"

namespace ebbtide::drain {

/// What every part of a drain works with. It outlives them all.
struct Context {
  const Plan& plan;
  report::Log& log;
  sys::Loop loop{};
  sys::Reaper reaper{loop};
  traffic::OwnConnections own{};

  /// A client whose connections are never counted.
  http::Client new_client() {
    return {loop, plan.http, [this](int socket) { own.add(socket); }};
  }
};

}  // namespace ebbtide::drain
