#pragma once

#include <sys/types.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "ebbtide/base/core/address.hpp"
#include "ebbtide/base/core/http_options.hpp"
#include "ebbtide/base/core/reading.hpp"
#include "ebbtide/base/core/words.hpp"
#include "ebbtide/stop/plan/condition.hpp"
#include "ebbtide/stop/plan/injection.hpp"
#include "ebbtide/stop/plan/selector.hpp"
#include "ebbtide/stop/plan/signal_rules.hpp"
#include "ebbtide/stop/plan/timing.hpp"

namespace ebbtide {

enum class Order { count_first, signal_first };

/// Which of the kernel's connections the count waits for.
enum class WaitFor {
  connections,    ///< Every open one.
  requests,       ///< Those on which a request may be running.
  http_requests,  ///< The same, for plain HTTP/1, where an answer always ends a request.
  nothing,        ///< There is no count.
};

/// What is known about the way in which a server's clients talk to it.
enum class Clients {
  /// They may speak HTTP/2, whose control frames look like short requests.
  unknown,
  /// They hold sessions, in which a transaction may be open while nothing is sent.
  sessions,
  /// Some send small messages that are never answered, as a Redis replica does.
  with_heartbeats,
};

enum class SourceKind {
  kernel,
  json,
  prometheus,
  nginx,
  text,
  program,
  listener,  ///< For `--until closed:PORT`.
  postgres,
  mysql,
};

/// Whether the source is a database that is asked for its sessions, and ends the idle ones.
inline bool ends_sessions(SourceKind source) {
  return source == SourceKind::postgres || source == SourceKind::mysql;
}

/// The name that `count --json` gives as its `source`, and that `--format` takes for a page.
std::string_view to_string(SourceKind source);

/// A status page, a program or a port that is polled for a count, or for conditions.
struct SourceSpec {
  SourceKind kind = SourceKind::json;
  std::string url;                ///< Empty unless it is a page.
  std::vector<FieldPath> fields;  ///< A page's count is the sum of these, or of `metrics`.
  std::vector<Series> metrics;
  CommandLine program;
  std::vector<Condition> until;  ///< All of them must hold. With none, the source gives a count.

  /// `calls at URL` or `the number from PROGRAM`, without any secret.
  std::string describe() const;
  /// `calls is 3`, or with the `present_value` of a condition, `state is "BUSY"`.
  std::string describe_answer(Count count, const std::string& present_value) const;
  bool operator==(const SourceSpec&) const = default;
};

/// An HTTP request or a run of a program, made to announce a stop or in the stop signal's place.
struct Call {
  std::string url;  ///< Empty for a program.
  std::string method = "POST";
  std::string data;
  CommandLine program;

  /// `POST to URL` or `run PROGRAM`, without any secret.
  std::string describe() const;
  bool operator==(const Call&) const = default;
};

enum class OnDeadline {
  fail,
  succeed,
  abandon,  ///< Leave the server running and unsignalled.
};

struct KernelOptions {
  std::vector<Port> ports;  ///< Empty: wherever the backend listens.
  std::vector<Port> ignore_ports;
  std::vector<Cidr> ignore_peers;
  std::optional<Duration> ignore_idle;

  bool operator==(const KernelOptions&) const = default;
};

/// The process that `drain` watches. At most one is set.
struct TargetSpec {
  pid_t pid = 0;
  std::string pidfile;
  std::string name;

  bool empty() const { return pid == 0 && pidfile.empty() && name.empty(); }
  /// Returns the option that chose it, such as `--pidfile /run/nginx.pid`.
  std::string describe() const;
  bool operator==(const TargetSpec&) const = default;
};

/// The options of `run`, `drain`, `count` or `ready`, as `resolve` has completed them.
struct Plan {
  bool in_kubernetes = false;
  /// Set by `--preset auto`: the command replaces this plan once it has looked at the backend.
  bool recognises = false;
  /// Whether a request from outside the pod holds the stop, whichever of the pod's ports it is on.
  /// That is so under `--preset auto` in a pod, also once a server has been recognised.
  bool stops_with_pod = false;
  std::optional<Injection> injection;

  std::optional<Endpoint> ready_port;
  std::string ready_url;
  std::string mark_file;
  std::vector<Call> notify_calls;  ///< They are made one after the other.
  /// Sent to the backend when the drain begins, to tell it to take no new work.
  Signal notify_signal = no_signal;

  /// The platform's grace period, if the user has stated it. The times fit inside it.
  std::optional<Duration> grace_period;
  Timing timing;

  /// Of several sources this is the first one's kind, or `program` if any of them is a program.
  SourceKind source = SourceKind::kernel;
  /// They are asked in this order, and their counts add up. The kernel and a database have none.
  std::vector<SourceSpec> sources;
  CommandLine sql_client;
  KernelOptions kernel;
  HttpOptions http;
  Duration interval = 100ms;
  Duration probe_timeout = 1s;
  Count threshold = 0;
  Duration stable_for{};  ///< How long the count must stay at or below the threshold.
  WaitFor wait_for = WaitFor::connections;
  Clients clients = Clients::unknown;
  /// Whether the backend is known to take its work from a queue, and so needs no socket.
  bool is_worker = false;

  Order order = Order::count_first;
  /// They are made where `order` puts the stop signal. The signal then follows the count.
  std::vector<Call> stop_calls;
  SignalRules signals;
  Signal deadline_signal = no_signal;  ///< See Preset.
  bool sheds_idle_clients = false;     ///< See Preset.
  Signal final_signal = no_signal;
  TargetSpec target;
  bool resend = false;
  /// Whether `drain` waits for its target to exit even if it sends no stop signal.
  bool wait_exit = false;
  bool group = false;
  std::vector<int> success_exits;
  OnDeadline on_deadline = OnDeadline::fail;
  bool json = false;

  bool announces() const {
    return ready_port || !mark_file.empty() || !notify_calls.empty() || notify_signal != no_signal;
  }
  /// What `drain` sends to its target: nothing without one.
  Signal drain_signal() const {
    if (target.empty()) return no_signal;
    return signals.signal.value_or(recognises && !wait_exit ? SIGTERM : signals.preset_signal);
  }
  /// How long after the deadline `deadline_signal` is due.
  Duration deadline_signal_delay() const {
    return sheds_idle_clients ? std::max<Duration>(timing.exit_timeout - 1s, 0s) : 0s;
  }
  /// How often the source is asked. A hook dies with its database, moments after the last session
  /// has been ended, and must have written down by then that no transaction was left.
  Duration poll_period() const {
    return ends_sessions(source) ? std::min<Duration>(interval, 10ms) : interval;
  }
  /// The conditions of all the sources, each once. Either every source has one, or none has.
  std::vector<Condition> conditions() const;
  /// The URL of the status page if that is the only source, and otherwise empty.
  std::string only_page() const { return sources.size() == 1 ? sources.front().url : ""; }
  /// Says where the count comes from, without any secret of the URL or the program.
  std::string describe_source() const;
  /// `calls at URL is unknown: REASON`.
  std::string describe_unknown(const std::string& reason) const;
  bool operator==(const Plan&) const = default;
};

}  // namespace ebbtide
