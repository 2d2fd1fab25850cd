#pragma once

#include <functional>
#include <memory>

#include "ebbtide/core/plan.hpp"
#include "ebbtide/http/client.hpp"
#include "ebbtide/sys/reaper.hpp"

namespace ebbtide::sources {

/// A status page or a program that is polled for the count. A poll ends within --probe-timeout.
class Source {
 public:
  using Callback = std::function<void(Reading)>;

  virtual ~Source() = default;

  /// Starts a poll. `done` is called once, from the loop.
  virtual void ask(Callback done) = 0;
  /// Abandons the running poll without calling back, and closes any connection.
  virtual void cancel() = 0;
  /// Cancels, and from now on closes the connection after every poll, because an open connection
  /// keeps some servers from exiting.
  virtual void stay_disconnected() { cancel(); }
};

/// `plan` must outlive the source.
std::unique_ptr<Source> page_source(const Plan& plan, sys::Loop& loop,
                                    http::Client::SocketObserver observer);
std::unique_ptr<Source> program_source(const Plan& plan, sys::Loop& loop, sys::Reaper& reaper);

}  // namespace ebbtide::sources
