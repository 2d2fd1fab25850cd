#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ebbtide/core/result.hpp"
#include "ebbtide/sys/fd.hpp"

/// An Error from these functions holds only strerror's text, so the caller adds the file's name.
/// They also leave errno set.
namespace ebbtide::sys {

/// Opens with O_CLOEXEC and O_NONBLOCK, so it never waits for a FIFO. A new file gets `mode`.
Fd open_file(const std::string& path, int flags, mode_t mode = 0644);

/// Reads a file of at most `limit` bytes.
Result<std::string> read_file(const std::string& path, std::size_t limit = 1 << 20);
Result<std::string> read_all(const Fd& fd, std::size_t limit);

/// Calls `visit` for each line, without its line feed, holding only a few in memory.
Status for_each_line(const std::string& path, const std::function<void(std::string_view)>& visit);

/// Writes all of `data`, blocking if necessary. Use it for files and results, but not for logs.
Status write_all(int fd, std::string_view data);

std::optional<std::string> read_link(const std::string& path);

/// Calls `visit` with each name in a directory until it returns false.
Status for_each_name(const std::string& directory,
                     const std::function<bool(std::string_view)>& visit);

/// The value of an environment variable; empty when it is unset.
std::string_view variable(const char* name);

}  // namespace ebbtide::sys
