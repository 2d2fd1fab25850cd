#include "ebbtide/stop/drain/container.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/sys/files.hpp"
#include "ebbtide/base/sys/proc.hpp"
#include "ebbtide/base/sys/rehearsal.hpp"

namespace ebbtide::drain {
namespace {

bool is_our_standard_error(const std::string& path) {
  struct stat ours{};
  struct stat other{};
  return ::fstat(STDERR_FILENO, &ours) == 0 && ::stat(path.c_str(), &other) == 0 &&
         ours.st_dev == other.st_dev && ours.st_ino == other.st_ino;
}

bool is_wrapper(const sys::ProcessInfo& process) {
  const auto words = sys::command_line(process.pid);
  return words.size() > 1 && base_name(words[0]).starts_with("ebbtide") && words[1] == "run";
}

}  // namespace

void mirror_to_container_log(report::Log& log) {
  const auto main = sys::container_main_process();
  // A rehearsal without a PID namespace is not inside the server's container.
  if (!main || main->pid == ::getpid() || sys::is_rehearsal()) return;
  const auto output = sys::proc_path(main->pid, "fd/1");
  if (is_our_standard_error(output) || is_our_standard_error(sys::proc_path(main->pid, "fd/2"))) {
    return;
  }
  if (auto file = sys::open_file(output, O_WRONLY | O_APPEND)) log.mirror_to(std::move(file));
}

void warn_if_wrapped(const sys::ProcessTable& processes, report::Log& log) {
  const auto main = sys::container_main_process();
  if (!main) return;
  auto family = sys::descendants_of(processes, main->pid);
  family.push_back(*main);
  if (std::ranges::none_of(family, is_wrapper)) return;
  log.warn("wrapped",
           "`ebbtide run` drains this container too, after this hook, which spends the grace "
           "period twice; keep only one of them");
}

}  // namespace ebbtide::drain
