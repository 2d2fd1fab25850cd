#pragma once

#include <optional>

#include "ebbtide/drain/context.hpp"
#include "ebbtide/drain/counter.hpp"
#include "ebbtide/traffic/traffic.hpp"

namespace ebbtide::drain {

/// Watches the backend's clients for one drain: polls the count, notes arrivals, logs what changes.
class Watcher {
 public:
  using Callback = std::function<void(const Reading&)>;

  /// With `live`, each poll also finds the peers, and a live view shows the count, not the log.
  Watcher(Context& context, traffic::Scope scope, bool live, Callback on_reading);
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;

  bool backend_has_no_port();

  void begin_settling(bool watch_arrivals);
  /// Looks once more, and returns when the latest client came, if any has.
  std::optional<Instant> last_arrival();
  /// No reading that was begun before this will be reported.
  void begin_counting();
  /// Closes our own connection for good, so that it cannot hold up a signalled backend.
  void let_go();
  void stop();

  std::optional<Count> first_count() const { return first_count_; }
  const Observation& latest() const { return latest_; }
  /// Brings `latest` up to date, with its peers, as far as the kernel can at once.
  void look_at_kernel();

 private:
  /// Lets a changed text through at most once a second.
  struct Throttle {
    bool passes(const std::string& text);
    std::string last;
    Instant quiet_until;
  };

  void poll();
  void take(const Observation& observation, Instant begun);
  void log_ports();
  void log_observation();

  Context& context_;
  bool live_;
  Callback on_reading_;
  Counter counter_;
  std::optional<traffic::Traffic> traffic_;
  sys::Ticket next_poll_;
  bool counting_ = false;

  Observation latest_{.reading = Error{"no answer has come yet"}};
  std::optional<Count> first_count_;
  std::optional<Instant> last_rise_;
  std::optional<std::vector<Port>> logged_ports_;
  Throttle count_lines_;
  Throttle unknown_lines_;
  bool warned_of_idle_ = false;
};

}  // namespace ebbtide::drain
