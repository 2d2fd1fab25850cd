#pragma once

#include <functional>
#include <memory>
#include <span>

#include "ebbtide/stop/drain/context.hpp"

namespace ebbtide::drain {

/// Makes the announcements, or the stop calls, one after the other. A failure is logged, and the
/// next call is made all the same.
class CallSequence {
 public:
  enum class Purpose { announce, stop };

  /// The calls have until `limit`. `done` is called once, from the loop, after the last.
  CallSequence(const Context& context, Purpose purpose, Instant limit, std::function<void()> done);
  CallSequence(CallSequence&&) = delete;

  /// Ends the call that is under way, and logs it and the later ones. `done` is not called.
  void abandon();
  /// Whether a call has failed so far, or was abandoned before its turn.
  bool has_failed() const { return failed_; }

 private:
  void start_next();
  void warn(const Call& call, std::string_view reason) const;

  Context context_;
  Purpose purpose_;
  std::span<const Call> left_;
  bool is_under_way_ = false;  ///< Whether the first of them has begun.
  Instant limit_;
  std::function<void()> done_;
  bool failed_ = false;
  std::unique_ptr<PendingCall> pending_;
  sys::Ticket turn_;
};

}  // namespace ebbtide::drain
