#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "ebbtide/base/sys/fd.hpp"
#include "ebbtide/cluster/stops/line.hpp"

namespace ebbtide::stops {

/// The directory of `stops watch --record`. The lines are in numbered files, of which the oldest is
/// deleted when there are too many. The latest heartbeat has a file of its own.
class Record {
 public:
  static constexpr std::size_t most_files = 64;
  static constexpr std::size_t usual_file_size = std::size_t{4} << 20;
  static constexpr Duration heartbeat_period = 5s;

  /// Makes the directory if need be. Throws Fatal if it cannot be written.
  explicit Record(std::string directory, std::size_t file_size = usual_file_size);

  /// Returns false while another watcher has the directory. Nothing else may be called before this
  /// has succeeded.
  bool try_lock();
  /// Visits the lines of the two newest files and then the heartbeat. It first removes a last line
  /// that a crash has cut off.
  void read_recent(const std::function<void(const WatchLine&)>& visit);

  /// While the disk is full, up to 16 MiB of lines wait in memory for the next call of either.
  Status append(std::string_view line);
  /// This fails unless the lines before it are on the disk, since a restart resumes from it.
  Status replace_heartbeat(std::string_view line);

 private:
  std::string path_of(std::uint64_t file) const;
  Status open_newest();
  Status write_line(std::string_view line);
  Status write_backlog();

  std::string directory_;
  std::size_t file_size_;
  sys::Fd lock_;
  std::uint64_t oldest_ = 1;
  std::uint64_t newest_ = 1;
  sys::Fd file_;
  std::string backlog_;
  bool synced_ = true;
};

/// The paths of a directory's entries of one type, in the order of their names, but for hidden
/// ones.
std::vector<std::string> files_in(const std::string& directory, mode_t type = S_IFREG);

std::string heartbeat_path(const std::string& directory);
/// Reads the number in `DIRECTORY/stops-00000012.jsonl`.
std::optional<std::uint64_t> number_of_file(std::string_view path);
bool has_a_watcher(const std::string& directory);

}  // namespace ebbtide::stops
