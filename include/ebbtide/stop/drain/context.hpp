#pragma once

#include <functional>
#include <memory>

#include "ebbtide/base/report/log.hpp"
#include "ebbtide/base/sys/loop.hpp"
#include "ebbtide/base/sys/socket_owners.hpp"
#include "ebbtide/stop/plan/plan.hpp"
#include "ebbtide/stop/report/summary.hpp"
#include "ebbtide/stop/sources/source.hpp"
#include "ebbtide/stop/traffic/sampler.hpp"

namespace ebbtide::drain {

/// Numbered flags that the containers of a pod can raise for each other to see. A container's flags
/// are lowered when this object or its process ends.
class PodFlags {
 public:
  virtual ~PodFlags() = default;
  virtual void set(std::int64_t flag, bool is_raised) = 0;
  /// The lowest flag from `first` to `last` that another container has raised.
  virtual std::optional<std::int64_t> lowest(std::int64_t first, std::int64_t last) const = 0;
};

/// A call that is under way. Destroying it abandons the call.
class PendingCall {
 public:
  virtual ~PendingCall() = default;
};

/// All that a drain touches besides its backend and its log. A test gives it models of these.
class Surroundings {
 public:
  virtual ~Surroundings() = default;

  /// Its samples are timed from `origin`.
  virtual std::unique_ptr<traffic::Sampler> make_sampler(sys::Scope scope, Instant origin) = 0;
  /// For a plan whose count does not come from the kernel.
  virtual std::unique_ptr<sources::Source> make_source(sys::Scope scope) = 0;
  /// Whether the plan's only source is a page that is served from this network namespace.
  virtual bool is_page_local() const = 0;
  /// `done` is called once, from the loop, and must not destroy the result.
  virtual std::unique_ptr<PendingCall> start_call(const Call& call, Duration timeout,
                                                  std::function<void(Status)> done) = 0;
  virtual std::unique_ptr<PodFlags> open_pod_flags() = 0;
  virtual void write_termination_message(const report::Summary& summary) = 0;
};

/// What all parts of a drain share. The objects must outlive the drain.
struct Context {
  const Plan& plan;
  report::Log& log;
  sys::Loop& loop;
  Surroundings& surroundings;
};

}  // namespace ebbtide::drain
