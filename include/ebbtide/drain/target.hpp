#pragma once

#include "ebbtide/drain/context.hpp"
#include "ebbtide/drain/record.hpp"
#include "ebbtide/drain/session.hpp"
#include "ebbtide/sys/process.hpp"

namespace ebbtide::drain {

/// Throws Fatal if `spec` names no one running process.
sys::Process find_target(const TargetSpec& spec);

/// The processes whose ports `drain` and `count` watch.
traffic::Scope scope_of(const Plan& plan, const sys::Process* target);

/// The process that `drain` watches, and signals at most once however often it is run.
class Target {
 public:
  /// Throws Fatal if there is no such process, or if the plan's signals cannot reach it.
  explicit Target(Context& context);

  const sys::Process& process() const { return process_; }
  bool is_signalled() const;
  Sent send_stop_signal() const {
    return send(Record::Step::stop_signal, context_.plan.drain_signal());
  }
  Sent send_final_signal() const {
    return send(Record::Step::final_signal, context_.plan.final_signal);
  }
  /// Call it when the process has exited.
  void forget() const { record_.erase(); }

 private:
  Sent send(Record::Step step, Signal signal) const;

  Context& context_;
  sys::Process process_;
  Record record_;
};

}  // namespace ebbtide::drain
