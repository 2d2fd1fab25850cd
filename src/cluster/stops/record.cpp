#include "ebbtide/cluster/stops/record.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cstdio>
#include <set>

#include <fmt/core.h>

#include "ebbtide/base/core/exit.hpp"
#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/sys/files.hpp"
#include "ebbtide/cluster/stops/log_reader.hpp"

namespace ebbtide::stops {
namespace {

constexpr std::size_t longest_backlog = std::size_t{16} << 20;

std::string lock_path(const std::string& directory) { return directory + "/.lock"; }

}  // namespace

Record::Record(std::string directory, std::size_t file_size)
    : directory_(std::move(directory)), file_size_(file_size) {
  if (::mkdir(directory_.c_str(), 0755) == 0 || errno == EEXIST) {
    lock_ = sys::open_file(lock_path(directory_), O_RDWR | O_CREAT);
  }
  if (lock_) return;
  throw Fatal(ExitCode::failed, sys::system_error("--record " + directory_).message +
                                    "; give a directory that this user can write");
}

bool Record::try_lock() {
  // On a file system that has no locks, the record is kept without one.
  if (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
  bool first = true;
  for (const auto& path : files_in(directory_)) {
    const auto number = number_of_file(path);
    if (!number) continue;
    if (std::exchange(first, false)) oldest_ = *number;
    newest_ = *number;
  }
  or_fatal(open_newest(), ExitCode::failed);
  return true;
}

void Record::read_recent(const std::function<void(const WatchLine&)>& visit) {
  for (const auto& path : {path_of(newest_ - 1), path_of(newest_), heartbeat_path(directory_)}) {
    const auto text = sys::read_file(path, 2 * usual_file_size);
    if (!text) continue;
    const auto whole_lines = std::string_view{*text}.substr(0, text->rfind('\n') + 1);
    if (whole_lines.size() < text->size() &&
        ::truncate(path.c_str(), std::ssize(whole_lines)) != 0) {
      throw Fatal(ExitCode::failed, sys::system_error("cannot repair " + path).message);
    }
    LogReader{visit}.feed(whole_lines);
  }
}

Status Record::append(std::string_view line) {
  if (backlog_.size() < longest_backlog) backlog_.append(line).append("\n");
  return write_backlog();
}

Status Record::write_backlog() {
  std::string_view rest = backlog_;
  Status written = Done{};
  while (written && !rest.empty()) {
    const auto line = rest.substr(0, rest.find('\n') + 1);
    written = write_line(line);
    if (written) rest.remove_prefix(line.size());
  }
  backlog_.erase(0, backlog_.size() - rest.size());
  return written;
}

Status Record::write_line(std::string_view line) {
  if (file_ && ::lseek(file_.get(), 0, SEEK_END) >= static_cast<off_t>(file_size_)) {
    ::fdatasync(file_.get());
    file_ = {};
    ++newest_;
  }
  if (auto opened = file_ ? Done{} : open_newest(); !opened) return opened;
  const auto size = ::lseek(file_.get(), 0, SEEK_END);
  synced_ = false;
  const auto written = sys::write_all(file_.get(), line);
  if (written) return Done{};
  // Half a line would spoil the next one too.
  if (::ftruncate(file_.get(), size) != 0) return sys::system_error(path_of(newest_));
  return written.failure().with_context(path_of(newest_));
}

Status Record::replace_heartbeat(std::string_view line) {
  if (auto written = write_backlog(); !written) return written;
  if (!std::exchange(synced_, true)) ::fdatasync(file_.get());
  const auto draft = directory_ + "/.heartbeat";
  const auto file = sys::open_file(draft, O_WRONLY | O_CREAT | O_TRUNC);
  if (!file || !sys::write_all(file.get(), std::string{line} + "\n") ||
      std::rename(draft.c_str(), heartbeat_path(directory_).c_str()) != 0) {
    return sys::system_error(heartbeat_path(directory_));
  }
  return Done{};
}

std::string Record::path_of(std::uint64_t file) const {
  return fmt::format("{}/stops-{:08}.jsonl", directory_, file);
}

Status Record::open_newest() {
  for (; oldest_ + most_files <= newest_; ++oldest_) ::unlink(path_of(oldest_).c_str());
  file_ = sys::open_file(path_of(newest_), O_WRONLY | O_CREAT | O_APPEND);
  if (!file_) return sys::system_error(path_of(newest_));
  return Done{};
}

std::vector<std::string> files_in(const std::string& directory, mode_t type) {
  std::set<std::string> paths;
  sys::Directory entries{directory};
  if (!entries)
    throw Fatal(ExitCode::failed, sys::system_error("cannot read " + directory).message);
  while (const auto name = entries.next()) {
    struct stat file{};
    if (name->starts_with('.') || ::fstatat(entries.fd(), name->data(), &file, 0) != 0) continue;
    if ((file.st_mode & S_IFMT) == type) paths.insert(fmt::format("{}/{}", directory, *name));
  }
  return {paths.begin(), paths.end()};
}

std::string heartbeat_path(const std::string& directory) { return directory + "/heartbeat.json"; }

std::optional<std::uint64_t> number_of_file(std::string_view path) {
  const auto [stem, extension] = cut(base_name(path), '.');
  const auto [word, digits] = cut(stem, '-');
  if (word != "stops" || extension != "jsonl") return std::nullopt;
  return parse_integer<std::uint64_t>(digits);
}

bool has_a_watcher(const std::string& directory) {
  const auto lock = sys::open_file(lock_path(directory), O_RDONLY);
  return lock && ::flock(lock.get(), LOCK_SH | LOCK_NB) != 0;
}

}  // namespace ebbtide::stops
