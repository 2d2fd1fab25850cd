#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "ebbtide/sources/source.hpp"
#include "ebbtide/traffic/kernel.hpp"

namespace ebbtide::drain {

using sources::Source;
using traffic::Detail;
using traffic::Kernel;
using traffic::OwnConnections;
using traffic::Scope;

struct Observation {
  Reading reading;
  SourceKind source = SourceKind::kernel;
  /// Why the page was unknown, if the kernel stands in for it.
  std::string page_problem;
  std::vector<Peer> peers;
  bool idle_unknown = false;
};

/// The count that a plan asks for: its source's, with the kernel's in reserve.
class Counter {
 public:
  using Callback = std::function<void(const Observation&)>;

  Counter(const Plan& plan, Scope scope, sys::Loop& loop, sys::Reaper& reaper, OwnConnections& own);

  /// Null if neither ports nor processes say which connections are the backend's.
  Kernel* kernel() { return kernel_ ? &*kernel_ : nullptr; }
  /// Null if the kernel is the source.
  Source* source() { return source_.get(); }

  /// Calls back once, from the loop.
  void observe(Detail detail, Callback done);
  /// Drops the observation under way.
  void cancel();

 private:
  Observation from_kernel(Detail detail);
  Observation from_source(Reading reading, Detail detail);

  const Plan& plan_;
  sys::Loop& loop_;
  std::optional<Kernel> kernel_;
  std::unique_ptr<Source> source_;
  bool kernel_may_stand_in_ = false;
  bool asking_ = false;
  sys::Ticket turn_;
};

}  // namespace ebbtide::drain
