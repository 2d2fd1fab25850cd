#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ebbtide/cluster/stops/line.hpp"

namespace ebbtide::stops {

/// The time and the namespace that a report is about.
struct ReportScope {
  std::optional<kube::Timestamp> since;  ///< Nothing for all the time that was recorded.
  /// The lines must reach this time. Without `since`, they may also close with an `end` line.
  kube::Timestamp until;
  std::string namespace_name;  ///< Empty for all of them.
};

/// Works out from the numbers of the lines, which may come in any order and more than once, at
/// which times a watcher saw every stop.
class Coverage {
 public:
  explicit Coverage(ReportScope scope) : scope_(std::move(scope)) {}

  void add(const WatchLine& line);

  /// One phrase for each part of the scope in which stops may be missing.
  std::vector<std::string> gaps() const;
  /// Whether some lines in the scope are 0.2.0's, among which a missing one cannot be noticed.
  bool has_unnumbered() const { return has_unnumbered_; }

  /// The times of the first and the last line in the scope.
  std::optional<kube::Timestamp> first() const { return first_; }
  std::optional<kube::Timestamp> last() const { return last_; }

 private:
  struct Mark {
    std::uint64_t number = 0;
    kube::Timestamp time;
    kube::Timestamp since;
    LineKind kind = LineKind::stop;
  };
  struct Series {
    std::string namespace_name;
    std::string selector;
    std::vector<Mark> marks;
  };
  /// A time in which one series has every stop.
  struct Stretch {
    const Series* series = nullptr;
    kube::Timestamp from;
    kube::Timestamp to;
    bool has_start = false;  ///< It begins with the series' first line.
    bool paused = false;     ///< At its end, the watch was not running.
    bool ended = false;
  };

  static void add_stretches(const Series& series, std::vector<Stretch>& stretches);
  void find_gaps(std::vector<Stretch> stretches, std::vector<std::string>& gaps) const;

  ReportScope scope_;
  std::map<std::string, Series> series_;
  bool has_unnumbered_ = false;
  std::vector<std::string> unnumbered_gaps_;
  std::optional<kube::Timestamp> first_;
  std::optional<kube::Timestamp> last_;
};

}  // namespace ebbtide::stops
