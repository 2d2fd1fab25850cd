#pragma once

#include <dirent.h>
#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include "ebbtide/sys/budget.hpp"
#include "ebbtide/sys/proc.hpp"

namespace ebbtide::sys {

/// A set of processes.
struct Scope {
  enum class Kind {
    none,
    tree,     ///< `root` and its descendants.
    child,    ///< Our own descendants, of which `root` is one.
    visible,  ///< All that /proc shows.
  };

  Kind kind = Kind::none;
  pid_t root = 0;
};

/// Finds out which of some sockets are held by a set of processes.
///
/// Only /proc/PID/fd tells, and proving that a socket is someone else's takes reading every
/// descriptor of every process. That can take seconds, so the search works in slices.
class OwnerSearch {
 public:
  using Inodes = std::unordered_set<std::uint64_t>;

  OwnerSearch(Scope scope, Inodes inodes);

  Progress resume(Budget& budget);

  const std::vector<std::uint64_t>& held() const { return held_; }
  const Inodes& not_found() const { return sought_; }
  /// Whether /proc hid a process, which may hold those that were not found.
  bool was_denied() const { return denied_; }

 private:
  struct CloseDirectory {
    void operator()(DIR* directory) const { ::closedir(directory); }
  };

  void read_next_process();
  void choose_processes();
  void open_next_process();
  void read_next_descriptor();
  void note_failure();

  Scope scope_;
  Inodes sought_;
  std::vector<std::uint64_t> held_;
  bool denied_ = false;

  std::vector<pid_t> unread_pids_;
  ProcessTable processes_;
  bool chosen_ = false;
  std::size_t next_process_ = 0;
  std::unique_ptr<DIR, CloseDirectory> descriptors_;
};

}  // namespace ebbtide::sys
