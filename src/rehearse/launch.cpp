#include "ebbtide/rehearse/launch.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cstdlib>

#include <fmt/format.h>

#include "ebbtide/core/exit.hpp"
#include "ebbtide/sys/proc.hpp"

namespace ebbtide::rehearse {
namespace {

bool write_own(const char* file, const std::string& text) {
  return bool{sys::write_all(sys::open_file(sys::proc_path(1, file), O_WRONLY).get(), text)};
}

/// Like fork, but the child is PID 1, with its own /proc. If that fails, it exits with the errno.
pid_t fork_pid_1() {
  const auto user = ::geteuid();
  const auto group = ::getegid();
  const long flags = CLONE_NEWPID | CLONE_NEWNS | (user != 0 ? CLONE_NEWUSER : 0) | SIGCHLD;
  const auto pid = static_cast<pid_t>(::syscall(SYS_clone, flags, 0, 0, 0, 0));
  if (pid != 0) return pid;
  const bool is_ready =
      ::mount("", "/", "", MS_REC | MS_SLAVE, nullptr) == 0 &&
      ::mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr) == 0 &&
      (user == 0 ||
       (write_own("setgroups", "deny") && write_own("uid_map", fmt::format("{0} {0} 1", user)) &&
        write_own("gid_map", fmt::format("{0} {0} 1", group))));
  if (!is_ready) ::_exit(errno);
  return 0;
}

/// Joining a PID namespace affects only later children. So this returns in a new child, and the
/// caller stays outside to wait for it, as a container runtime does.
bool enter_namespaces_of(pid_t pid) {
  const auto enter = [pid](const char* name) {
    return ::setns(sys::open_file(sys::proc_path(pid, name), O_RDONLY).get(), 0) == 0;
  };
  const auto folder = sys::read_link("/proc/self/cwd").value_or("/");
  if ((::geteuid() != 0 && !enter("ns/user")) || !enter("ns/pid") || !enter("ns/mnt")) return false;
  if (::chdir(folder.c_str()) != 0 && ::chdir("/") != 0) return false;
  const pid_t child = ::fork();
  if (child <= 0) return child == 0;
  ::waitpid(child, nullptr, 0);
  ::_exit(0);
}

}  // namespace

Status can_make_pid_1() {
  const pid_t pid = fork_pid_1();
  if (pid == 0) ::_exit(0);
  int status = 0;
  const int error = pid < 0 || ::waitpid(pid, &status, 0) < 0 ? errno : WEXITSTATUS(status);
  if (error != 0) return sys::system_error("cannot make a PID namespace", error);
  return Done{};
}

pid_t launch(Launch what) {
  std::vector<char*> words;
  for (auto& word : what.command) words.push_back(word.data());
  words.push_back(nullptr);
  const auto complaint = "cannot run " + what.command.front();
  const pid_t pid = what.as_pid_1 ? fork_pid_1() : ::fork();
  if (pid < 0) throw Fatal(ExitCode::failed, sys::system_error(complaint).message);
  if (pid > 0) return pid;

  ::setsid();
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (const auto input = sys::open_file("/dev/null", O_RDONLY)) ::dup2(input.get(), STDIN_FILENO);
  ::dup2(what.output, STDOUT_FILENO);
  ::dup2(what.output, STDERR_FILENO);
  if (!what.variable.empty()) ::putenv(what.variable.data());
  for (Signal signal = 1; signal <= last_signal; ++signal) {
    sys::set_disposition(signal, sys::Disposition::standard);
  }
  sys::unblock(sys::SignalSet::all());
  if (what.beside == 0 || enter_namespaces_of(what.beside)) ::execvp(words.front(), words.data());
  (void)sys::write_all(STDERR_FILENO, sys::system_error(complaint).message + "\n");
  ::_exit(static_cast<int>(ExitCode::not_found));
}

}  // namespace ebbtide::rehearse
