#include "ebbtide/stop/drain/call_sequence.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace ebbtide::drain {

CallSequence::CallSequence(const Context& context, Purpose purpose, Instant limit,
                           std::function<void()> done)
    : context_(context),
      purpose_(purpose),
      left_(purpose == Purpose::announce ? context.plan.notify_calls : context.plan.stop_calls),
      limit_(limit),
      done_(std::move(done)),
      turn_(context.loop.after(0s, [this] { start_next(); })) {}

void CallSequence::abandon() {
  turn_ = {};
  pending_.reset();
  const bool is_late = context_.loop.now() >= limit_;
  for (const auto& call : std::exchange(left_, {})) {
    if (std::exchange(is_under_way_, false) && !is_late) {
      // This is no failure. A stop call may itself have made the server exit, for example.
      context_.log.info("call_dropped", "no longer waiting for this call: " + call.describe());
    } else {
      failed_ = true;
      warn(call, is_late ? "the drain has no time left for it" : "the wait ended before its turn");
    }
  }
}

void CallSequence::start_next() {
  pending_.reset();
  if (left_.empty()) return done_();
  const Call& call = left_.front();
  // An announcement by HTTP is answered at once. A program may be a slow one, and a stop call may
  // answer only when the server has drained.
  const bool is_quick = purpose_ == Purpose::announce && !call.url.empty();
  const Duration timeout = is_quick ? context_.plan.probe_timeout
                                    : std::max<Duration>(limit_ - context_.loop.now(), 1ms);
  // A program may write to the terminal. See ProgressDisplay::lends_terminal.
  if (call.url.empty()) context_.log.set_footer({});
  is_under_way_ = true;
  pending_ = context_.surroundings.start_call(call, timeout, [this, &call](const Status& status) {
    if (!status) warn(call, status.error());
    failed_ |= !status;
    left_ = left_.subspan(1);
    is_under_way_ = false;
    turn_ = context_.loop.after(0s, [this] { start_next(); });
  });
}

void CallSequence::warn(const Call& call, std::string_view reason) const {
  const bool announces = purpose_ == Purpose::announce;
  const auto option =
      fmt::format("--{}-{}", announces ? "notify" : "stop", call.url.empty() ? "exec" : "url");
  context_.log.warn(
      announces ? "announce" : "stop_call",
      fmt::format("{} failed ({}): {}; the drain goes on", option, call.describe(), reason),
      {{"option", option}, {"reason", reason}, {"call", call.describe()}});
}

}  // namespace ebbtide::drain
