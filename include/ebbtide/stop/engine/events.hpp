#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "ebbtide/base/core/reading.hpp"
#include "ebbtide/base/core/signal.hpp"
#include "ebbtide/stop/engine/traffic_report.hpp"

/// The events that the engine takes, and the actions that it returns.
namespace ebbtide {

enum class Phase { idle, announce, settle, count, call, signal, exit, done };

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
  Signal stop_signal = no_signal;  ///< The signal that the backend is to get.
  std::optional<TrafficReport> first_report;
  Duration held_until{};  ///< See HeldUntil.
};
/// Another drain has signalled the backend, so only its exit is left to wait for.
struct Joined {};
/// The announcements are over.
struct Announced {
  bool failed = false;  ///< Whether any of them failed.
};

/// The stop calls are over.
struct StopCalled {
  bool failed = false;
};
/// The kernel's sockets have been listed.
struct Observed {
  TrafficReport report;
};
/// What a database has said about its sessions.
struct SessionTotals {
  Count ended = 0;           ///< Those that the drain has ended, each outside a transaction.
  Count in_transaction = 0;  ///< At the last look.
  bool has_backup = false;   ///< Whether a physical backup was running then.
  /// Whether work may be lost besides those transactions. See Roster::may_lose_work.
  bool may_lose_work = false;
};

/// A status page, a program or a database has given the count.
struct Counted {
  Count count = 0;
  Duration age{};  ///< How long ago it was asked.
};
/// A status page or a program has failed to give the count.
struct CountUnknown {
  std::string reason;
  /// Whether the kernel's count is to be used until the source answers again.
  bool kernel_stands_in = false;
};
/// Settling is to last until this time at least, for the sake of another container.
struct HeldUntil {
  Duration when{};
};
struct BackendExited {
  std::optional<TrafficReport> last_report;  ///< It shows how the last connections ended.
};
struct SignalFailed {};
/// The backend's main process has exited, and a process that it left behind has been signalled.
struct LeftoverSignalled {};
/// A person wants the deadline later.
struct Extended {
  Duration by{};
};
/// A person wants the waits skipped.
struct Hurried {};
/// A person wants the drain abandoned.
struct Interrupted {};
/// Only time has passed.
struct Tick {};

using Event = std::variant<StopRequested, Joined, Announced, StopCalled, Observed, Counted,
                           CountUnknown, HeldUntil, BackendExited, SignalFailed, LeftoverSignalled,
                           Extended, Hurried, Interrupted, Tick>;

struct Action {
  enum class Kind {
    enter_phase,
    send_stop_signal,
    send_deadline_signal,
    send_final_signal,
    report_deadline,  ///< The wait for clients is over, and some are left.
    report_overdue,   ///< The backend has outlived the exit time-out.
    report_return,    ///< The hook is to return, and to leave a process that watches the end.
  };

  Kind kind = Kind::enter_phase;
  Phase phase = Phase::idle;  ///< The phase that the engine was in, or has entered.
  Signal signal = no_signal;
};

}  // namespace ebbtide
