#pragma once

#include <functional>
#include <optional>
#include <string>

#include "ebbtide/base/core/reading.hpp"
#include "ebbtide/stop/engine/events.hpp"

namespace ebbtide::sources {

/// Something other than the kernel's table of sockets that can be asked for the count.
class Source {
 public:
  using Callback = std::function<void(Reading)>;

  Source() = default;
  Source(Source&&) = delete;
  virtual ~Source() = default;

  /// Starts a poll. `done` is called once, from the loop.
  virtual void ask(Callback done) = 0;
  /// Abandons the running poll without calling back, and closes any connection.
  virtual void cancel() = 0;
  /// Cancels, and from now on closes the connection after every poll, because an open connection
  /// keeps some servers from exiting.
  virtual void stay_disconnected() {}
  /// What the poll that has just succeeded found in the place of --until's condition, such as
  /// `"BUSY"` or `HTTP 503`. For one source with no condition it is empty.
  virtual std::string present_value() const { return {}; }
  /// What a database has said about its sessions. Other sources have nothing.
  virtual std::optional<SessionTotals> sessions() const { return std::nullopt; }
};

}  // namespace ebbtide::sources
