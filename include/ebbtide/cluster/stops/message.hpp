#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ebbtide/base/core/address.hpp"
#include "ebbtide/base/core/time.hpp"
#include "ebbtide/base/report/json.hpp"
#include "ebbtide/cluster/kube/value.hpp"

namespace ebbtide::stops {

/// How a container ended, from best to worst. A pod gets the worst ending of its containers.
enum class PodEnding {
  not_running,  ///< No container was running when the pod was deleted.
  clean,
  unsure,  ///< ebbtide's verdict was `unsure`.
  error,   ///< It exited with an error, or ran out of memory.
  unseen,  ///< The pod went away without a status that shows its end.
  lost,    ///< ebbtide's verdict was `lost`.
  killed,  ///< It was still running at the end of its grace period.
};

/// In the order in which they are printed.
inline constexpr std::array all_endings{PodEnding::clean, PodEnding::unsure, PodEnding::not_running,
                                        PodEnding::error, PodEnding::unseen, PodEnding::lost,
                                        PodEnding::killed};

std::string_view to_string(PodEnding ending);
std::optional<PodEnding> parse_ending(std::string_view name);

/// The name of a caller that has the address of the pod that it calls.
inline constexpr std::string_view own_pod = "self";

/// Calls of one peer to one port during a stop. Its last few calls may have an entry each.
/// ebbtide 0.2.0 recorded only the peers of a
/// stop's last seconds, with no port, count or times.
struct RecordedCaller {
  std::string peer;  ///< Its address; empty if that is unknown.
  std::string name;  ///< Its workload, its node or `own_pod`, if the watcher knew the address.
  Port port = 0;
  bool kept = false;      ///< It called on a connection that was open already.
  bool periodic = false;  ///< It called at even intervals until the end. This is only a hint.
  std::uint64_t count = 0;
  std::optional<Duration> first;
  std::optional<Duration> last;
  std::optional<Duration> answered;  ///< When the last answer to it left.
};

/// What ebbtide said about a stop in a container's termination message. Times count from the stop
/// request. A message of ebbtide 0.1.0 has only the verdict and the signal.
struct Message {
  PodEnding verdict = PodEnding::clean;  ///< `clean`, `unsure` or `lost`.
  std::vector<std::string> doubts;
  std::uint64_t requests_cut = 0;
  std::uint64_t sessions_ended = 0;
  std::uint64_t transactions_aborted = 0;
  std::string outcome;
  std::string signal;  ///< Empty if ebbtide sent none.
  std::optional<Duration> elapsed;
  std::optional<Duration> sleep;
  std::optional<Duration> signalled;
  std::optional<Duration> traffic_ended;
  std::optional<Duration> work_ended;
  std::vector<std::uint64_t> arrivals;  ///< The requests in each second, but for periodic ones.
  std::vector<RecordedCaller> callers;
  /// How many entries did not fit. Nothing in a message from before 0.3.0, which does not list all
  /// its callers.
  std::optional<std::uint64_t> callers_omitted;
  Duration omitted_until{};  ///< The calls of those entries had all been answered by then.
  bool observed = false;     ///< ebbtide only measured.

  bool has_doubt(std::string_view name) const;
};

/// Reads a termination message: its JSON line if that is whole and of a known version, and else its
/// English line. Returns nothing for a message with no verdict, such as another program's.
std::optional<Message> parse_message(std::string_view text);

/// Reads the fields that the JSON line shares with the lines of `stops watch`.
std::optional<Message> read_message(const kube::Value& fields);

/// `verdict`, `doubts` and `requests_cut`, which are null or empty if there is no message.
report::Fields verdict_fields(const std::optional<Message>& message);
/// The other fields, but for `elapsed`.
report::Fields measurement_fields(const std::optional<Message>& message);

/// One message for a whole pod: the worst verdict, the latest of each time, and the shortest sleep
/// of the containers that sleep. `outcome` and `signal` are left empty.
Message combine(std::span<const Message* const> messages);

}  // namespace ebbtide::stops
