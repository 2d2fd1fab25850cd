#pragma once

#include <sys/types.h>

#include <cstdint>
#include <initializer_list>
#include <optional>

#include "ebbtide/core/signal.hpp"
#include "ebbtide/core/time.hpp"
#include "ebbtide/sys/fd.hpp"

/// Signals are blocked and read from a queue; there are no handlers. These functions go to the
/// kernel directly, since C libraries hide the signals that they reserve, and musl reserves 34,
/// which is RTMIN to everyone else. None of them allocates.
namespace ebbtide::sys {

class SignalSet {
 public:
  constexpr SignalSet() = default;
  constexpr SignalSet(std::initializer_list<Signal> signals) {
    for (const Signal signal : signals) add(signal);
  }
  /// From a mask as the kernel and /proc write it.
  static constexpr SignalSet from_mask(std::uint64_t mask) {
    SignalSet set;
    set.mask_ = mask;
    return set;
  }
  static constexpr SignalSet all() { return from_mask(~std::uint64_t{0}); }

  constexpr void add(Signal signal) { mask_ |= bit(signal); }
  constexpr void add(SignalSet other) { mask_ |= other.mask_; }
  constexpr bool has(Signal signal) const { return (mask_ & bit(signal)) != 0; }
  constexpr bool empty() const { return mask_ == 0; }

 private:
  static constexpr std::uint64_t bit(Signal signal) { return std::uint64_t{1} << (signal - 1); }
  std::uint64_t mask_ = 0;
};

struct Delivery {
  Signal signal = no_signal;
  bool from_terminal = false;   ///< The kernel sent it for a key, a resize or a hang-up.
  bool self_inflicted = false;  ///< Our own write raised it: PIPE or XFSZ.
};

void block(SignalSet signals);
void unblock(SignalSet signals);

enum class Disposition { standard, ignored };
void set_disposition(Signal signal, Disposition disposition);
bool is_ignored(Signal signal);

/// Takes one of the blocked `signals`, waiting at most `timeout`, or for ever without one.
std::optional<Delivery> take_signal(SignalSet signals, std::optional<Duration> timeout);

/// A descriptor that is readable while one of `signals` is pending.
Fd open_signal_fd(SignalSet signals);

}  // namespace ebbtide::sys
