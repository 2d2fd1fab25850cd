#include "ebbtide/core/signal_rules.hpp"

#include <algorithm>

namespace ebbtide {
namespace {

std::optional<Signal> look_up(const std::vector<Rewrite>& map, Signal from) {
  const auto found = std::find_if(map.rbegin(), map.rend(),
                                  [&](const Rewrite& entry) { return entry.from == from; });
  if (found == map.rend()) return std::nullopt;
  return found->to;
}

}  // namespace

std::vector<Signal> SignalRules::default_stop_requests() const {
  std::vector<Signal> requests;
  for (const Signal request :
       {SIGTERM, SIGINT, signal.value_or(no_signal), preset_signal, rewritten(SIGTERM)}) {
    const bool catchable = request != no_signal && request != SIGKILL && request != SIGSTOP;
    if (catchable && std::count(requests.begin(), requests.end(), request) == 0) {
      requests.push_back(request);
    }
  }
  return requests;
}

Signal SignalRules::rewritten(Signal received) const {
  return look_up(map, received).value_or(received);
}

bool SignalRules::requests_stop(Signal received) const {
  const Signal mapped = rewritten(received);
  return mapped != no_signal && std::any_of(stop_on.begin(), stop_on.end(), [&](Signal request) {
           return request == received || request == mapped;
         });
}

bool SignalRules::overrides_preset(Signal request) const { return signal || look_up(map, request); }

Signal SignalRules::stop_signal(Signal request) const {
  if (signal) return *signal;
  return look_up(map, request).value_or(preset_signal != no_signal ? preset_signal : request);
}

}  // namespace ebbtide
