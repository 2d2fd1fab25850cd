#pragma once

#include <cstddef>
#include <cstdint>

#include "ebbtide/base/core/time.hpp"

/// Every tuned number of the traffic code. docs/traffic.md has the reasoning.
namespace ebbtide::tuning {

// Kernel facts.

/// Linux delays an ACK by 40 ms as a rule, and by 200 ms at most.
inline constexpr Duration shortest_ack_delay = 20ms;
inline constexpr Duration longest_ack_delay = 250ms;
/// Listings this close together usually have one that falls between a request and its ACK.
inline constexpr Duration close_watch = 25ms;

// Budgets: these bound time, CPU and memory.

/// The work for one turn of the loop, which is about 4 ms. The first turn may do more, so that the
/// backend's ports are known before the plan is logged.
inline constexpr int work_per_turn = 4'000;
inline constexpr int work_in_first_turn = 4 * work_per_turn;
/// Regular listings take at most 1/40 of a core, or of the container's CPU limit if that is less.
/// Once they are a second apart they may take 1/15, in the search for a lull 1/6, and where there
/// are no close events 1/4.
inline constexpr int cpu_share_divisor = 40;
inline constexpr int crowded_cpu_share_divisor = 15;
inline constexpr int lull_cpu_share_divisor = 6;
inline constexpr int blind_cpu_share_divisor = 4;
/// However urgent a listing is, it waits for this many times the cost of the last, and one that
/// closes have prompted waits longer.
inline constexpr int rest_when_urgent = 3;
inline constexpr int rest_after_closes = 8;
inline constexpr Duration shortest_rest = 500us;
/// Close events are read in batches, until only a few connections are left to wait for.
inline constexpr Duration close_batch = 10ms;
inline constexpr Duration awaited_close_batch = 4ms;
inline constexpr std::uint64_t few_connections = 16;
/// The time between listings in the search for a lull, and where nothing waits for them.
inline constexpr Duration lull_watch = 4ms;
inline constexpr Duration loose_watch = 1s;
/// How long before the deadline the last listing begins, so that the signal never waits for one.
inline constexpr Duration last_look = 100ms;
/// A listing or a report that is held up for longer shows that ebbtide itself was paused.
/// It is also how late the backend's end of a connection of ours may be closed.
inline constexpr Duration longest_stall = 250ms;
/// How long ebbtide waits for the last close events once the backend has exited.
inline constexpr Duration longest_conclusion = 50ms;
/// How many listings a connection that has gone is remembered, for its close event to be known.
inline constexpr std::uint32_t listings_remembered = 8;
/// The latest visits that are kept for telling periodic callers from traffic.
inline constexpr std::size_t visits_remembered = 512;

// Guesses about one connection. A wrong one never signals before the sleep is over.

/// A message of at most this many bytes may be a control frame, such as a PING, even inside TLS.
/// An HTTP/1 answer is longer.
inline constexpr std::uint32_t longest_control_frame = 64;
/// An idle HTTP/2 client replies to a PING as soon as it has read it.
inline constexpr Duration slowest_reply = 25ms;
/// On a server that is known to have them, a heartbeat is at most this many bytes, and follows the
/// one before by at least this long.
inline constexpr std::uint32_t longest_heartbeat = 128;
inline constexpr Duration shortest_heartbeat_pause = 500ms;
/// An answer that is written in pieces for less than this long is not a stream.
inline constexpr Duration shortest_stream = 250ms;
/// A stream has ended once it pauses for twice its longest pause so far, and this much more.
inline constexpr Duration stream_slack = 500ms;
/// No HTTP/1 request is shorter than this.
inline constexpr std::uint32_t shortest_http_request = 18;
/// The handshakes of TLS, HTTP/2 and SSH have at most this many exchanges. The client replies at
/// once, so even on a busy machine it pauses after only a few of them.
inline constexpr std::uint32_t most_handshake_exchanges = 24;
inline constexpr std::uint32_t most_handshake_pauses = 6;
/// A server that has only just written may be in the middle of its answer.
inline constexpr Duration writing = 5ms;
/// Where the counters cannot tell who spoke last, a connection is idle after this much quiet.
inline constexpr Duration longest_ambiguity = 2s;
/// A handshake and its request, or a goodbye and its close, follow each other within this time.
inline constexpr Duration one_exchange = 100ms;
/// A connection that ends this close to the backend's end, or to its signal, may have ended by it.
inline constexpr Duration coincidence = 500ms;
/// A backend that serves for less time than this has not shown whether anyone calls it.
inline constexpr Duration shortest_measurement = 500ms;
/// Where neither close events nor totals vouch for a listing, it takes this many in a row with no
/// change. Reading /proc is slow, and so misses more than a listing of unix sockets does.
inline constexpr int steady_proc_listings = 10;
inline constexpr int steady_unix_listings = 2;

// Guesses about callers, checked by tests/simulation.

/// A periodic caller comes every second or more. It may be early or late by a tenth of its period,
/// or by `period_jitter` where other visits from its address lie between its own.
inline constexpr Duration shortest_period = 900ms;
inline constexpr Duration period_jitter = 50ms;
/// Nobody is taken to be periodic before the stop has lasted this long.
inline constexpr Duration shortest_periodic_watch = 2s;
/// A caller with fewer than three visits may be periodic. More such callers than this are traffic.
inline constexpr int most_lone_callers = 5;
/// This many periodic callers may share an address, as a readiness and a liveness probe do.
inline constexpr int most_series_sharing = 2;
/// More requests than this between two listings are a client's burst.
inline constexpr std::uint64_t most_requests_of_a_probe = 2;
/// If probes seem to come more often than this in all, they may be clients behind many balancers.
inline constexpr Duration shortest_gap_of_all_probes = 333ms;

/// Settling ends only after a silence of at least this length.
inline constexpr Duration shortest_watch = 1s;
/// To say that traffic has ended: the chance of so long a silence in traffic that goes on, the
/// share of the gaps that count as independent, and the limits of that silence.
inline constexpr double risk_of_verdict = 0.001;
inline constexpr double trust_for_verdict = 0.5;
inline constexpr Duration shortest_silence = 250ms;
inline constexpr Duration longest_silence = 4s;

/// How long a drain looks for a moment with no request in flight.
inline constexpr Duration lull_search = 2s;

}  // namespace ebbtide::tuning
