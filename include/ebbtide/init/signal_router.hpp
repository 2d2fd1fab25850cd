#pragma once

#include "ebbtide/core/signal_rules.hpp"
#include "ebbtide/sys/signals.hpp"

namespace ebbtide::init {

/// Decides what becomes of each signal that `run` receives. It makes no system calls, and does not
/// allocate.
class SignalRouter {
 public:
  enum class Route {
    drop,
    forward,
    begin_stop,  ///< It is the first stop request.
    hurry,       ///< It is a repeated INT, from someone who does not want to wait.
  };

  /// `rules` must outlive it.
  explicit SignalRouter(const SignalRules& rules) : rules_(rules) {}

  /// Makes `signal` a stop request, in addition to those of the rules.
  void add_stop_request(Signal signal) { added_requests_.add(signal); }
  bool is_stop_request(Signal signal) const;

  /// Notes the signal, and returns what to do with it.
  Route take(const sys::Delivery& delivery, bool child_has_exited);

  /// The stop signal that follows from the first stop request, and TERM before there is one. A
  /// request that was added is one server's own signal, so for other programs it too is TERM.
  Signal stop_signal() const { return stop_signal_; }

 private:
  const SignalRules& rules_;
  sys::SignalSet added_requests_;
  bool stopping_ = false;
  bool interrupted_ = false;
  Signal stop_signal_ = SIGTERM;
};

}  // namespace ebbtide::init
