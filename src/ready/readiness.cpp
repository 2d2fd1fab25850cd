#include "ebbtide/ready/readiness.hpp"

namespace ebbtide::ready {

void Readiness::check(Callback done) {
  if (plan_.ready_url.empty()) {
    turn_ = loop_.after(0s, [this, done = std::move(done)] { look_for_listener(done); });
    return;
  }
  client_.send(http::status_request("GET", plan_.ready_url, plan_.probe_timeout),
               [done = std::move(done)](const auto& reply) { done(http::check_reply(reply)); });
}

void Readiness::cancel() {
  client_.close();
  turn_ = {};
}

void Readiness::look_for_listener(const Callback& done) {
  sys::Budget budget{traffic::work_per_turn};
  if (discovery_.is_searching() && discovery_.search(budget) == sys::Progress::more) {
    return check(done);
  }
  const auto progress = discovery_.refresh(budget, traffic::Discovery::Protocols::tcp);
  if (!progress) return done(progress.failure());
  if (*progress == sys::Progress::more) return check(done);
  if (discovery_.sockets().listens_now()) return done(Done{});
  if (discovery_.is_searching()) return check(done);
  done(Error{"the backend does not listen"});
}

}  // namespace ebbtide::ready
