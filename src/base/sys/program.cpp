#include "ebbtide/base/sys/program.hpp"

#include <fcntl.h>

#include <array>

#include <fmt/format.h>

#include "ebbtide/base/core/escape.hpp"
#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/sys/files.hpp"
#include "ebbtide/base/sys/spawn.hpp"

namespace ebbtide::sys {

ProgramRun::ProgramRun(Loop& loop, Reaper& reaper, const CommandLine& command,
                       const ProgramOptions& options, Callback done)
    : loop_(loop),
      reaper_(reaper),
      done_(std::move(done)),
      name_(command.front()),
      capture_(options.capture),
      own_group_(!options.interactive),
      reads_to_end_(options.reads_to_end) {
  if (const auto started = start(command, options); !started) {
    timer_ = loop_.after(0s, [this, message = started.error()] { finish(Error{message}); });
  } else if (const auto timeout = options.timeout) {
    timer_ = loop_.after(*timeout, [this, timeout] {
      finish(Error{fmt::format("{} timed out after {}", name_, format_duration(*timeout))});
    });
  }
}

ProgramRun::~ProgramRun() { kill(); }

Fd ProgramRun::Capture::open() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return {};
  pipe = Fd{ends[0]};
  ::fcntl(pipe.get(), F_SETFL, O_NONBLOCK);
  return Fd{ends[1]};
}

void ProgramRun::Capture::read(std::size_t limit) {
  // This is enough to empty the largest pipe, yet a program that writes without end cannot block
  // the loop.
  constexpr int most_reads = 256;
  std::array<char, 4096> buffer;
  for (int reads = 0; pipe && reads < most_reads; ++reads) {
    const auto size = ::read(pipe.get(), buffer.data(), buffer.size());
    if (size == 0) {
      reader = {};
      pipe = {};
    }
    if (size <= 0) return;
    if (text.size() <= limit) text.append(buffer.data(), static_cast<std::size_t>(size));
  }
}

Status ProgramRun::start(const CommandLine& command, const ProgramOptions& options) {
  const Fd output = capture_ > 0 ? output_.open() : Fd{};
  if (capture_ > 0 && !output) return system_error("cannot start " + name_);
  const Fd errors = options.quote_errors ? errors_.open() : Fd{};
  const Fd input = options.interactive ? Fd{} : open_file("/dev/null", O_RDONLY);
  const auto child =
      spawn(command, {.placement = own_group_ ? Placement::new_group : Placement::same_group,
                      .input = input.get(),
                      .output = output ? output.get() : STDERR_FILENO,
                      .errors = errors.get(),
                      .environment = options.environment,
                      .dies_with_us = true});
  if (child.pid < 0) return system_error("cannot start " + name_, child.error);
  pid_ = child.pid;
  reaper_.expect(pid_, [this](pid_t, WaitStatus status) { exited(status); });
  for (Capture* const capture : {&output_, &errors_}) {
    if (!capture->pipe) continue;
    capture->reader = loop_.watch(capture->pipe.get(), POLLIN, [this](short) { read_output(); });
  }
  return Done{};
}

/// Returns false if it has finished the run, after which `this` may be gone.
bool ProgramRun::read_output() {
  errors_.read(0);
  output_.read(capture_);
  if (output_.text.size() <= capture_) return true;
  finish(Error{fmt::format("{} printed more than {} bytes", name_, capture_)});
  return false;
}

void ProgramRun::exited(WaitStatus status) {
  pid_ = -1;
  if (terminated_group_ > 0 && ::kill(-terminated_group_, 0) == 0) {
    group_poll_ = loop_.after(20ms, [this, status] { exited(status); });
    return;
  }
  terminated_group_ = -1;
  // All its own output is in the pipe by now. End-of-file is waited for only on request, because a
  // daemon that the program started may keep the pipe open.
  if (!read_output()) return;
  if (reads_to_end_ && output_.pipe) {
    group_poll_ = loop_.after(5ms, [this, status] { exited(status); });
    return;
  }
  if (status.killed_by() == no_signal) exit_code_ = status.exit_status();
  if (status.exit_status() == 0) return finish(std::move(output_.text));
  const auto complaint = trim(errors_.text);
  finish(Error{name_ + " " + status.describe() +
               (complaint.empty() ? "" : ": " + excerpt(complaint))});
}

void ProgramRun::terminate() {
  if (pid_ < 0) return;
  if (own_group_) terminated_group_ = pid_;
  ::kill(own_group_ ? -pid_ : pid_, SIGTERM);
}

void ProgramRun::kill() {
  if (terminated_group_ > 0) ::kill(-std::exchange(terminated_group_, -1), SIGKILL);
  if (pid_ < 0) return;
  if (own_group_) ::kill(-pid_, SIGKILL);
  ::kill(pid_, SIGKILL);
  reaper_.abandon(std::exchange(pid_, -1));
}

void ProgramRun::finish(Result<std::string> result) {
  kill();
  output_.reader = {};
  errors_.reader = {};
  timer_ = {};
  group_poll_ = {};
  std::exchange(done_, nullptr)(std::move(result));
}

}  // namespace ebbtide::sys
