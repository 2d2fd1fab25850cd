#pragma once

#include <functional>
#include <memory>

#include "ebbtide/core/plan.hpp"
#include "ebbtide/http/client.hpp"
#include "ebbtide/sys/reaper.hpp"

namespace ebbtide::sources {

/// Something outside that is asked for the count, and answers within --probe-timeout.
class Source {
 public:
  using Callback = std::function<void(Reading)>;

  virtual ~Source() = default;

  /// Calls back once, from the loop.
  virtual void ask(Callback done) = 0;
  /// Drops the question under way without calling back, and closes any connection.
  virtual void cancel() = 0;
  /// The same; and from now on, no connection outlives its question.
  virtual void stay_disconnected() { cancel(); }
};

/// `plan` must outlive the source.
std::unique_ptr<Source> page_source(const Plan& plan, sys::Loop& loop,
                                    http::Client::SocketObserver observer);
std::unique_ptr<Source> program_source(const Plan& plan, sys::Loop& loop, sys::Reaper& reaper);

}  // namespace ebbtide::sources
