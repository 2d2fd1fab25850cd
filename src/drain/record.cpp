#include "ebbtide/drain/record.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <fmt/format.h>

#include "ebbtide/core/text.hpp"
#include "ebbtide/sys/files.hpp"

namespace ebbtide::drain {
namespace {

constexpr const char* folder = "/dev/shm/";

/// How the names of our records begin; empty without /proc.
std::string name_prefix() {
  struct stat pid_namespace{};
  if (::stat("/proc/self/ns/pid", &pid_namespace) != 0) return "";
  return fmt::format("ebbtide-1-{}-{}-", ::geteuid(), pid_namespace.st_ino);
}

bool is_our_file(const std::string& path) {
  struct stat file{};
  return ::lstat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) && file.st_uid == ::geteuid() &&
         file.st_nlink == 1;
}

}  // namespace

Record::Record(const std::optional<sys::ProcessInfo>& process, const TargetSpec& spec)
    : content_(spec.describe()) {
  const auto prefix = name_prefix();
  if (process && !prefix.empty()) {
    stem_ = fmt::format("{}{}{}-{}", folder, prefix, process->pid, process->start);
  }
}

Result<bool> Record::claim(Step step) const {
  if (stem_.empty()) return Error{"/proc does not show the process, to name it in /dev/shm"};
  const auto name = path(step);
  if (const auto file = sys::open_file(name, O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW, 0600)) {
    (void)sys::write_all(file.get(), content_);
    return true;
  }
  if (errno != EEXIST) return sys::system_error("cannot create " + name);
  if (!is_our_file(name)) return Error{name + " is not a file of ours"};
  return false;
}

bool Record::is_claimed(Step step) const { return !stem_.empty() && is_our_file(path(step)); }

void Record::erase() const {
  for (const auto step : {Step::stop_signal, Step::final_signal}) {
    if (is_claimed(step)) ::unlink(path(step).c_str());
  }
}

std::string Record::path(Step step) const {
  return step == Step::stop_signal ? stem_ : stem_ + "-final";
}

std::optional<sys::ProcessInfo> find_signalled(const TargetSpec& spec) {
  const auto prefix = name_prefix();
  std::optional<sys::ProcessInfo> found;
  if (prefix.empty() || !sys::proc_is_usable()) return found;
  (void)sys::for_each_name(folder, [&](std::string_view name) {
    const auto path = folder + std::string{name};
    if (!name.starts_with(prefix) || !is_our_file(path)) return true;
    const auto [pid, rest] = cut(name.substr(prefix.size()), '-');
    const auto process = sys::read_process(parse_integer<pid_t>(pid).value_or(0));
    if (!process || process->start != parse_integer<std::uint64_t>(cut(rest, '-').first)) {
      ::unlink(path.c_str());
    } else if (const auto text = sys::read_file(path); text && *text == spec.describe()) {
      found = process;
    }
    return true;
  });
  return found;
}

}  // namespace ebbtide::drain
