#include "ebbtide/drain/readiness.hpp"

namespace ebbtide::drain {

void Readiness::check(Callback done) {
  const Plan& plan = context_.plan;
  if (!plan.ready_url.empty()) {
    client_.send(http::status_request("GET", plan.ready_url, plan.probe_timeout),
                 [done = std::move(done)](const auto& reply) { done(http::problem_with(reply)); });
    return;
  }
  turn_ = context_.loop.after(0s, [this, done = std::move(done)] {
    if (const auto refreshed = ports_.refresh(); !refreshed) return done(refreshed.error());
    done(ports_.listens_now() ? "" : "the backend does not listen");
  });
}

void Readiness::cancel() {
  client_.close();
  turn_ = {};
}

}  // namespace ebbtide::drain
