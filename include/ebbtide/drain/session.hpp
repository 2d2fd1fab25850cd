#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ebbtide/core/engine.hpp"
#include "ebbtide/drain/announcer.hpp"
#include "ebbtide/drain/watcher.hpp"
#include "ebbtide/report/live_view.hpp"
#include "ebbtide/report/summary.hpp"

namespace ebbtide::drain {

/// What came of trying to signal the backend.
struct Sent {
  std::vector<pid_t> pids;
  bool by_another = false;  ///< Another drain has done it.
  std::string error;        ///< It ends the drain.
};

/// What differs between the backend of `run` and that of `drain`.
struct Backend {
  traffic::Scope scope;
  Signal stop_signal = no_signal;
  ExitWait exit_wait = ExitWait::none;
  std::function<Sent()> send_stop_signal;
  std::function<Sent()> send_final_signal;
  /// Optional: whether another drain has sent the stop signal.
  std::function<bool()> is_signalled;
  /// Whether we run on our own: we may have the terminal, and may die with the container.
  bool standalone = false;
};

/// One drain: it feeds the engine, and carries out what the engine asks for.
class Session {
 public:
  /// The stop request is now. The drain goes on in the loop.
  Session(Context& context, Backend backend);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// For what only the owner can know: BackendExited, Hurried and Interrupted.
  void feed(const Event& event);

  bool finished() const { return engine_.phase() == Phase::done; }
  report::Summary summary() const;

 private:
  Rules make_rules();
  Duration elapsed() const { return sys::now() - start_; }
  void on_reading(const Reading& reading);
  void handle(Duration now, const Event& event);
  void carry_out(const Action& action);
  void enter(Phase phase);
  void send(const Action& action);
  void report_deadline();
  void finish();
  report::Frame frame() const;

  Context& context_;
  Backend backend_;
  Instant start_ = sys::now();
  bool live_;
  Watcher watcher_;
  Announcer announcer_;
  Engine engine_;
  std::optional<report::LiveView> view_;
  sys::Ticket alarm_;

  std::optional<Event> consequence_;  ///< Of an action; the engine hears it next.
  bool settling_ = false;
  bool joined_ = false;
  Signal sent_ = no_signal;
  std::vector<Peer> holding_peers_;
  std::string reason_;
};

}  // namespace ebbtide::drain
