#include "ebbtide/sys/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <memory>

#include "ebbtide/core/text.hpp"

namespace ebbtide::sys {
namespace {

/// Calls `take` with each piece of the file until its end, or until `take` returns false.
Status read_pieces(const Fd& fd, const std::function<bool(std::string_view)>& take) {
  if (!fd) return system_error("");
  std::array<char, 4096> buffer;
  for (;;) {
    const auto size = ::read(fd.get(), buffer.data(), buffer.size());
    if (size == 0) return Done{};
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) return system_error("");
    if (!take({buffer.data(), static_cast<std::size_t>(size)}))
      return system_error("", errno = EFBIG);
  }
}

struct CloseDirectory {
  void operator()(DIR* directory) const { ::closedir(directory); }
};

}  // namespace

Fd open_file(const std::string& path, int flags, mode_t mode) {
  return Fd{::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, mode)};
}

Result<std::string> read_file(const std::string& path, std::size_t limit) {
  return read_all(open_file(path, O_RDONLY), limit);
}

Result<std::string> read_all(const Fd& fd, std::size_t limit) {
  std::string content;
  const auto status = read_pieces(
      fd, [&](std::string_view piece) { return content.append(piece).size() <= limit; });
  if (!status) return Error{status.error()};
  return content;
}

Status for_each_line(const std::string& path, const std::function<void(std::string_view)>& visit) {
  std::string pending;
  auto status = read_pieces(open_file(path, O_RDONLY), [&](std::string_view piece) {
    std::string_view rest = pending.append(piece);
    while (contains(rest, "\n")) {
      const auto [line, after] = cut(rest, '\n');
      visit(line);
      rest = after;
    }
    pending.erase(0, pending.size() - rest.size());
    return true;
  });
  if (status && !pending.empty()) visit(pending);
  return status;
}

Status write_all(int fd, std::string_view data) {
  while (!data.empty()) {
    const auto size = ::write(fd, data.data(), data.size());
    if (size >= 0) {
      data.remove_prefix(static_cast<std::size_t>(size));
    } else if (errno == EAGAIN) {
      pollfd writable{fd, POLLOUT, 0};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return system_error("");
    }
  }
  return Done{};
}

std::optional<std::string> read_link(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const auto size = ::readlink(path.c_str(), target.data(), target.size());
  if (size < 0) return std::nullopt;
  return std::string{target.data(), static_cast<std::size_t>(size)};
}

Status for_each_name(const std::string& directory,
                     const std::function<bool(std::string_view)>& visit) {
  const std::unique_ptr<DIR, CloseDirectory> stream{::opendir(directory.c_str())};
  if (!stream) return system_error("");
  while (const dirent* entry = ::readdir(stream.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != ".." && !visit(name)) break;
  }
  return Done{};
}

std::string_view variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace ebbtide::sys
