#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ebbtide/core/events.hpp"
#include "ebbtide/core/peer.hpp"
#include "ebbtide/core/verdict.hpp"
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
  Verdict verdict;
  /// The one peer that held the settle phase by coming at even intervals, as a probe does.
  std::optional<Address> regular_peer;
};

/// One line, such as `drained after 3.1s: verdict clean; ...`. `rollout wait --verify` reads it
/// from the termination message, so the outcome and the verdict keep their form.
std::string describe(const Summary& summary);
Fields to_fields(const Summary& summary);

/// Writes the summary to /dev/termination-log, from which the kubelet takes the container's
/// termination message. It leaves the file alone if the server has written to it.
void write_termination_log(const Summary& summary);

}  // namespace ebbtide::report
