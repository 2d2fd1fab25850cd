#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ebbtide/base/report/log.hpp"
#include "ebbtide/cluster/stops/ledger.hpp"

namespace ebbtide::stops {

/// Reads the inputs of a report into its ledger, and notes what could not be read.
class ReportInput {
 public:
  ReportInput(Ledger& ledger, report::Log& log) : ledger_(ledger), log_(log) {}

  /// Takes a file, a directory such as a record, or `-`. Throws Fatal if it cannot be opened.
  void read(const std::string& path);

  /// How many parts could not be read.
  std::uint64_t unreadable() const { return unreadable_; }
  /// Where the first of those was, and what was wrong with it.
  const std::optional<std::string>& problem() const { return problem_; }

 private:
  /// What a watcher may be doing to a file while it is read.
  enum class Change { none, deleting, appending };

  void read_directory(const std::string& path);
  void read_file(const std::string& path, Change change);

  Ledger& ledger_;
  report::Log& log_;
  std::uint64_t unreadable_ = 0;
  std::optional<std::string> problem_;
};

bool is_directory(const std::string& path);

/// If a watcher is writing to `directory`, this waits up to 30s for a heartbeat later than `time`.
void await_heartbeat(const std::string& directory, kube::Timestamp time);

}  // namespace ebbtide::stops
