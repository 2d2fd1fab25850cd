#include "ebbtide/stop/drain/observer.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <optional>
#include <thread>

#include "ebbtide/base/sys/files.hpp"
#include "ebbtide/base/sys/process.hpp"
#include "ebbtide/stop/drain/session.hpp"
#include "ebbtide/stop/drain/system_surroundings.hpp"
#include "ebbtide/stop/recognition/choice.hpp"

namespace ebbtide::drain {
namespace {

/// The processes of this container, which the platform will signal.
class WatchedBackend final : public Backend {
 public:
  Traits traits() const override {
    return {{sys::Scope::Kind::visible}, no_signal, ExitWait::endless, true};
  }
  Result<Sent> send(SignalStep /*step*/, Signal /*signal*/) override { return Sent{}; }
};

/// An open session of a database can look just like idle HTTP.
Clients clients_of_container() {
  const auto main = sys::container_main_process();
  if (!main) return Clients::unknown;
  const auto programs = recognition::take_snapshot(sys::list_processes(), {&*main, 1});
  return choose_preset(programs, recognition::Sender::platform, SIGTERM).preset.clients;
}

Plan only_measuring(const Plan& given) {
  const Duration sleep = given.timing.sleep;
  // Only the platform ends an observed stop, so the backend is never overdue.
  const Timing timing{.sleep = sleep,
                      .safe_sleep = sleep,
                      .max_delay = sleep,
                      .deadline = sleep,
                      .exit_timeout = no_deadline};
  return {.in_kubernetes = true,
          .injection = given.injection,
          .timing = timing,
          .kernel = given.kernel,
          .wait_for = WaitFor::nothing,
          .clients = clients_of_container()};
}

/// Like fork, and returns true in the new process. That is a child of the runtime, as the hook is,
/// because an orphan would go to the container's PID 1, which may wait for all its children.
bool split_off() {
  if (::syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0) != 0) return false;
  // The runtime waits until nobody holds the hook's output open.
  const auto nothing = sys::open_file("/dev/null", O_RDWR);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    ::dup2(nothing.get(), stream);
  }
  ::setsid();
  return true;
}

void watch_to_the_end(sys::Loop& loop, Session& session) {
  const auto main = sys::container_main_process();
  const auto process = main ? sys::Process::open(*main) : std::nullopt;
  std::optional<sys::ExitWatch> exit_watch;
  if (process) exit_watch.emplace(loop, *process, [&] { session.feed(BackendExited{}); });
  loop.run_until([&] { return session.finished(); });
}

}  // namespace

int observe(const Plan& given, report::Log& log) {
  const auto start = sys::now();
  // The hook itself only sleeps, so that nothing that happens to the observer can change the sleep.
  if (!split_off()) {
    std::this_thread::sleep_for(start + given.timing.sleep - sys::now());
    return 0;
  }
  const Plan plan = only_measuring(given);
  SystemSurroundings surroundings{plan, log};
  WatchedBackend backend;
  Session session{surroundings.context(), backend, start};
  watch_to_the_end(surroundings.loop(), session);
  return 0;
}

void leave_a_watcher(sys::Loop& loop, Session& session) {
  if (!split_off()) return;
  watch_to_the_end(loop, session);
  ::_exit(0);
}

}  // namespace ebbtide::drain
