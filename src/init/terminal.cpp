#include "ebbtide/init/terminal.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <utility>

namespace ebbtide::init {
namespace {

sys::Fd open_terminal() {
  sys::Fd terminal{::open("/dev/tty", O_RDWR | O_CLOEXEC | O_NONBLOCK)};
  if (terminal || ::tcgetpgrp(STDIN_FILENO) < 0) return terminal;
  return sys::Fd{::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)};
}

bool is_foreground(int terminal) { return ::tcgetpgrp(terminal) == ::getpgrp(); }

/// Returns when we are continued; at once as PID 1, or with no shell above us that could do that.
void suspend_ourselves(Signal signal) {
  sys::set_disposition(signal, sys::Disposition::standard);
  ::kill(::getpid(), signal);
  sys::unblock({signal});
  sys::block({signal});
  sys::take_signal({SIGCONT}, 0s);
}

}  // namespace

int Terminal::prepare() {
  switch (policy_) {
    case TerminalPolicy::lend:
      // With other input we may be a script's background job, which must not take its Ctrl-C.
      lent_ = is_foreground(STDIN_FILENO);
      return lent_ ? STDIN_FILENO : -1;
    case TerminalPolicy::surrender:
      expects_hangup_ = expects_continue_ =
          ::ioctl(STDIN_FILENO, TIOCNOTTY) == 0 && ::getsid(0) == ::getpid();
      return STDIN_FILENO;
    case TerminalPolicy::seize:
      return STDIN_FILENO;
    case TerminalPolicy::leave:
      break;
  }
  return -1;
}

bool Terminal::swallows(Signal signal) {
  return (signal == SIGHUP && std::exchange(expects_hangup_, false)) ||
         (signal == SIGCONT && std::exchange(expects_continue_, false));
}

void Terminal::child_suspended(Signal signal) {
  // STOP is a debugger's or an operator's, and theirs to undo.
  if (policy_ != TerminalPolicy::lend || signal == SIGSTOP) return;
  const auto terminal = open_terminal();
  if (!terminal) return;
  const bool wants_terminal = signal != SIGTSTP;
  if (!wants_terminal || !is_foreground(terminal.get())) {
    take_back();
    suspend_ourselves(signal);
  }
  lent_ = is_foreground(terminal.get()) && ::tcsetpgrp(terminal.get(), child_) == 0;
  if (lent_ || !wants_terminal) ::kill(-child_, SIGCONT);
}

void Terminal::take_back() {
  if (std::exchange(lent_, false)) ::tcsetpgrp(open_terminal().get(), ::getpgrp());
}

}  // namespace ebbtide::init
