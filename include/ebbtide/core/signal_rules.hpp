#pragma once

#include <optional>
#include <vector>

#include "ebbtide/core/signal.hpp"

namespace ebbtide {

struct Rewrite {
  Signal from = no_signal;
  Signal to = no_signal;
};

/// What `run` makes of each signal that it receives. Nothing here allocates, but for the default.
struct SignalRules {
  std::vector<Rewrite> map;      ///< The last entry for a signal wins, and entries do not chain.
  std::vector<Signal> stop_on;   ///< With none, every signal is forwarded and nothing drains.
  std::optional<Signal> signal;  ///< --signal, which beats `map`.
  Signal preset_signal = no_signal;  ///< Which `map` beats.

  /// TERM, INT, and each stop signal that is configured, since images set STOPSIGNAL to it.
  std::vector<Signal> default_stop_requests() const;

  /// What `received` is forwarded as; no_signal if it is ignored.
  Signal rewritten(Signal received) const;
  /// Whether `received` is a stop request, or maps to one.
  bool requests_stop(Signal received) const;
  /// What the backend gets at the end of the drain that `request` began.
  Signal stop_signal(Signal request) const;
};

}  // namespace ebbtide
