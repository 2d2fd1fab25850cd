#pragma once

#include <optional>
#include <unordered_set>

#include "ebbtide/sys/loop.hpp"
#include "ebbtide/traffic/kernel.hpp"

namespace ebbtide::traffic {

/// Follows clients as they come and go between two counts.
///
/// A connection has arrived when a census first shows it, or when the kernel reports the close of
/// one that no census showed. Without such reports, only the whole network namespace's counter of
/// accepted connections can tell of the short ones. Whatever cannot be observed is an arrival.
class Traffic {
 public:
  Traffic(sys::Loop& loop, Kernel& kernel);
  Traffic(const Traffic&) = delete;
  Traffic& operator=(const Traffic&) = delete;
  ~Traffic() { ignore_arrivals(); }

  /// The connections that are there now are not arrivals.
  void watch_arrivals();
  void ignore_arrivals();
  /// Looks once more, and returns when the latest client came, if any has.
  std::optional<Instant> last_arrival();

  bool hears_closes() const { return static_cast<bool>(subscription_); }
  /// Calls back once when that many more connections have closed, or may have.
  void after_closes(Count closes, sys::Loop::Callback callback);

 private:
  void listen();
  void on_readable();
  void read_closes();
  void look();
  void look_regularly();

  sys::Loop& loop_;
  Kernel& kernel_;
  sys::Fd subscription_;
  sys::Ticket reader_;
  sys::Ticket looker_;

  bool watching_ = false;
  std::unordered_set<std::uint64_t> shown_;
  std::optional<std::int64_t> accepted_;
  std::optional<Instant> last_arrival_;

  Count closes_awaited_ = 0;
  sys::Loop::Callback closed_;
};

}  // namespace ebbtide::traffic
