#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>

#include "ebbtide/base/report/log.hpp"
#include "ebbtide/cluster/kube/blocking_runner.hpp"
#include "ebbtide/cluster/stops/record.hpp"

namespace ebbtide::stops {

/// Numbers and dates the watcher's lines, prints them, and keeps them in its record if it has one.
class Journal {
 public:
  using Print = std::function<void(std::string_view line)>;

  /// `watched` has the namespace and the selector for each line. `record` may be null.
  Journal(kube::BlockingRunner& runner, report::Log& log, WatchLine watched, Print print,
          Record* record);

  /// Waits until the record is free. If that has a series about the same pods, this carries it on,
  /// and returns its last heartbeat, or else its last line. `recall` gets the record's recent
  /// stops.
  std::optional<WatchLine> open(const std::function<void(const Stop&)>& recall);

  /// Returns false, and writes nothing, for a stop that was recorded before a restart.
  bool write(const Stop& stop);
  WatchLine write(LineKind kind, std::string reason = {},
                  std::optional<kube::Timestamp> since = {});

  /// Says that every stop up to `resource_version` has been written.
  void write_heartbeat(const std::string& resource_version);
  Instant next_heartbeat() const { return next_heartbeat_; }
  /// Whether the last write to the record failed.
  bool record_failed() const { return record_failed_; }

 private:
  WatchLine make_line(LineKind kind) const;
  void publish(WatchLine& line);
  void print(std::string_view text);
  void check(const Status& recorded);

  kube::BlockingRunner& runner_;
  report::Log& log_;
  WatchLine last_;  ///< It has the series, the last number, and what is watched.
  Print print_;
  Record* record_;
  Instant printed_at_;
  Instant next_heartbeat_;
  bool record_failed_ = false;
  /// The identities of the stops that could be seen a second time after a restart.
  std::unordered_set<std::uint64_t> recorded_;
  std::optional<kube::Timestamp> restarted_at_;
};

}  // namespace ebbtide::stops
