#pragma once

#include <string>
#include <string_view>

#include "ebbtide/core/time.hpp"

namespace ebbtide::sys {

/// Writes to a descriptor that others share, such as the log pipe, without ever waiting for its
/// reader and without changing its flags. What does not fit is kept, up to a bound; past that the
/// oldest lines go, so that a summary survives.
class NonBlockingWriter {
 public:
  explicit NonBlockingWriter(int fd) : fd_(fd) {}

  void write(std::string_view text);

  /// Gives a slow reader up to `patience` to take what is kept.
  void flush(Duration patience);

 private:
  void push();

  int fd_;
  std::string backlog_;
};

/// Writes a short line if `fd` has room for it, and needs no memory.
void write_if_room(int fd, std::string_view line);

}  // namespace ebbtide::sys
