#pragma once

#include <string>
#include <vector>

#include "ebbtide/core/time.hpp"
#include "ebbtide/machine/machine.hpp"

namespace ebbtide::machine {

/// The Machines that carry one hold, and whose turn it is. It reads no clock.
class MachineQueue {
 public:
  struct Entry {
    Machine machine;
    MachineState state = MachineState::running;
    unsigned failures = 0;
    Instant due;  ///< No try before this; also its place in the queue.
  };

  struct Changes {
    std::vector<Entry> moved;     ///< New, or in another state.
    std::vector<Machine> absent;  ///< No longer listed with the hold, and not released by us.
  };

  explicit MachineQueue(Hold hold) : hold_(std::move(hold)) {}

  /// Takes a new listing, in which Machines without the hold are ignored.
  Changes update(std::vector<Machine> machines, Instant now);

  /// The paused Machine that has been due for longest, if any is.
  const Entry* next(Instant now) const;

  /// Sends a Machine to the back of the queue, and returns how long it must wait at least.
  Duration postpone(const std::string& uid, Instant now);
  void forget(const std::string& uid);

  const std::vector<Entry>& entries() const { return entries_; }
  /// The names of those that are paused.
  std::vector<std::string> waiting() const;

 private:
  Entry* find(const std::string& uid);

  Hold hold_;
  std::vector<Entry> entries_;
};

}  // namespace ebbtide::machine
