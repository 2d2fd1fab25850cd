#include "ebbtide/stop/drain/source_poller.hpp"

#include <utility>

namespace ebbtide::drain {

SourcePoller::SourcePoller(const Context& context, sys::Scope scope, Callback on_reading)
    : context_(context),
      on_reading_(std::move(on_reading)),
      source_(context.surroundings.make_source(scope)) {}

void SourcePoller::poll() {
  stop();
  asking_ = true;
  source_->ask([this, begun = context_.loop.now()](const Reading& reading) {
    asking_ = false;
    next_poll_ = context_.loop.at(begun + context_.plan.poll_period(), [this] { poll(); });
    on_reading_(reading, context_.loop.now() - begun);
  });
}

void SourcePoller::stop() {
  next_poll_ = {};
  if (std::exchange(asking_, false)) source_->cancel();
}

}  // namespace ebbtide::drain
