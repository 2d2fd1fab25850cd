#pragma once

#include <string>
#include <string_view>
#include <variant>

#include "ebbtide/core/reading.hpp"
#include "ebbtide/core/signal.hpp"

/// What the engine hears, and what it asks for.
namespace ebbtide {

enum class Phase { idle, announce, settle, count, signal, exit, done };

enum class Outcome {
  drained,
  backend_gone,
  deadline,
  unknown,
  gave_up,
  hurried,
  interrupted,
  failed
};

std::string_view to_string(Phase phase);
std::string_view to_string(Outcome outcome);

struct StopRequested {
  Signal stop_signal = no_signal;  ///< What the backend is to get.
};
/// Another drain has signalled the backend, so only its exit is left to wait for.
struct Joined {};
/// Every announcement has succeeded, failed or timed out.
struct Announced {};
/// In the count phase, a reading must have been begun in that phase.
struct Counted {
  Count count = 0;
};
struct CountUnknown {
  std::string reason;
};
struct BackendExited {};
struct SignalFailed {};
/// A person wants the waits skipped.
struct Hurried {};
/// A person wants the drain abandoned.
struct Interrupted {};
/// Only time has passed.
struct Tick {};

using Event = std::variant<StopRequested, Joined, Announced, Counted, CountUnknown, BackendExited,
                           SignalFailed, Hurried, Interrupted, Tick>;

struct Action {
  enum class Kind {
    enter_phase,
    send_stop_signal,
    send_final_signal,
    report_still_arriving,  ///< --max-delay ended the settle phase.
    report_deadline,
    report_overdue,  ///< The backend has outlived the exit time-out.
  };

  Kind kind = Kind::enter_phase;
  Phase phase = Phase::idle;  ///< The one that the engine was in, or entered.
  Signal signal = no_signal;
};

}  // namespace ebbtide
