#pragma once

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "ebbtide/base/core/result.hpp"
#include "ebbtide/base/core/time.hpp"

/// Ends each session of a database at a moment when it is outside a transaction, so that a pool
/// moves to another server without losing work.
namespace ebbtide::databases {

using SessionId = std::uint64_t;

/// A session is ended once it has been idle for this long. A pool that has just checked a
/// connection is about to use it, and would see an error.
inline constexpr Duration needed_rest = 20ms;

/// A client's session at one look. Replicas and the server's own workers are not sessions.
struct ClientSession {
  SessionId id = 0;
  /// Whether it runs a statement or has a transaction open.
  bool in_transaction = false;
  /// A number that changes whenever the client sends something.
  std::uint64_t progress = 0;
  /// How long it has been idle. Where the server keeps no such time, the Roster fills it in.
  Duration idle_for{};
  /// A physical backup. It is waited for like a transaction, but the server itself does not.
  bool is_backup = false;

  bool has_rested() const { return idle_for >= needed_rest; }
  bool operator==(const ClientSession&) const = default;
};
using ClientSessions = std::vector<ClientSession>;

/// One kind of server. It does one thing at a time, and may call back before the call has returned.
class Database {
 public:
  template <typename T>
  using Callback = std::function<void(Result<T>)>;

  Database() = default;
  Database(Database&&) = delete;
  virtual ~Database() = default;

  virtual void look(Callback<ClientSessions> done) = 0;
  /// Like `look`, but it may leave out sessions that the last look did not find, if that is
  /// cheaper.
  virtual void look_again(Callback<ClientSessions> done) { look(std::move(done)); }
  /// Looks at each of `idle` once more, and ends it at once if it is still idle. The result lists
  /// those that were ended.
  virtual void end(const ClientSessions& idle, Callback<std::vector<SessionId>> done) = 0;
  /// The least time from the end of one look to the start of the next.
  virtual Duration shortest_pause() const = 0;
  /// Abandons the running call without calling back, and closes any connection.
  virtual void disconnect() {}
};

}  // namespace ebbtide::databases
