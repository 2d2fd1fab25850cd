#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ebbtide/core/events.hpp"
#include "ebbtide/report/json.hpp"

namespace ebbtide::report {

/// How one drain went.
struct Summary {
  Outcome outcome = Outcome::drained;
  Duration elapsed{};
  std::vector<std::pair<Phase, Duration>> phases;
  std::optional<Count> at_start;
  std::optional<Count> left;
  std::vector<Peer> peers;    ///< Those that held it to the deadline.
  Signal signal = no_signal;  ///< The stop signal, if this drain sent it.
  std::string reason;         ///< Why the count was unknown, or what went wrong.
};

/// One line, which begins with the outcome and `after`.
std::string describe(const Summary& summary);
Fields to_fields(const Summary& summary);

/// Writes the summary to /dev/termination-log, where the kubelet looks for a container's last
/// words, if that exists and holds nothing but an earlier summary.
void write_termination_log(const Summary& summary);

}  // namespace ebbtide::report
