#include "ebbtide/init/signal_router.hpp"

#include <utility>

namespace ebbtide::init {

bool SignalRouter::is_stop_request(Signal signal) const {
  return rules_.requests_stop(signal) || added_requests_.has(signal);
}

SignalRouter::Route SignalRouter::take(const sys::Delivery& delivery, bool child_has_exited) {
  const Signal signal = delivery.signal;
  if (signal == SIGCHLD || delivery.self_inflicted) return Route::drop;
  if (!is_stop_request(signal)) {
    // Forwarding the stop signal during a drain would stop the server early, or a second time.
    const bool stops = stop_signal_ != no_signal && rules_.rewritten(signal) == stop_signal_;
    return stopping_ && stops ? Route::drop : Route::forward;
  }
  // Resizing a window is not a stop request, and forwarding it would stop the server.
  if (signal == SIGWINCH && delivery.from_terminal) return Route::drop;
  // There is nothing to drain: the leftovers have had their signal, and their time is running.
  if (child_has_exited && !stopping_) return Route::drop;

  const bool repeats_interrupt = signal == SIGINT && std::exchange(interrupted_, true);
  if (std::exchange(stopping_, true)) return repeats_interrupt ? Route::hurry : Route::drop;
  stop_signal_ = rules_.stop_signal(rules_.requests_stop(signal) ? signal : SIGTERM);
  return Route::begin_stop;
}

}  // namespace ebbtide::init
