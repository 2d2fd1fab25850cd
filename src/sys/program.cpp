#include "ebbtide/sys/program.hpp"

#include <fcntl.h>

#include <array>

#include <fmt/format.h>

#include "ebbtide/sys/files.hpp"
#include "ebbtide/sys/spawn.hpp"

namespace ebbtide::sys {

Program::Program(Loop& loop, Reaper& reaper, const CommandLine& command,
                 const ProgramOptions& options, Callback done)
    : loop_(loop),
      reaper_(reaper),
      done_(std::move(done)),
      name_(command.front()),
      capture_(options.capture),
      own_group_(!options.interactive) {
  if (const auto started = start(command, options); !started) {
    timer_ = loop_.after(0s, [this, message = started.error()] { finish(Error{message}); });
  } else if (const auto timeout = options.timeout) {
    timer_ = loop_.after(*timeout, [this, timeout] {
      finish(Error{fmt::format("{} timed out after {}", name_, format_duration(*timeout))});
    });
  }
}

Program::~Program() { kill(); }

Status Program::start(const CommandLine& command, const ProgramOptions& options) {
  Fd output;
  if (capture_ > 0) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) return system_error("cannot start " + name_);
    pipe_ = Fd{ends[0]};
    output = Fd{ends[1]};
    ::fcntl(pipe_.get(), F_SETFL, O_NONBLOCK);
  }
  const Fd input = options.interactive ? Fd{} : open_file("/dev/null", O_RDONLY);
  const auto child =
      spawn(command, {
                         .placement = own_group_ ? Placement::new_group : Placement::same_group,
                         .input = input.get(),
                         .output = output ? output.get() : STDERR_FILENO,
                         .environment = options.environment,
                         .dies_with_us = true,
                     });
  if (child.pid < 0) return system_error("cannot start " + name_, child.error);
  pid_ = child.pid;
  reaper_.expect(pid_, [this](pid_t, WaitStatus status) { exited(status); });
  if (pipe_) reader_ = loop_.watch(pipe_.get(), POLLIN, [this](short) { read_output(); });
  return Done{};
}

/// Returns false if it has finished the run, after which `this` may be gone.
bool Program::read_output() {
  std::array<char, 4096> buffer;
  ssize_t size = 0;
  while ((size = ::read(pipe_.get(), buffer.data(), buffer.size())) > 0) {
    if (output_.append(buffer.data(), static_cast<std::size_t>(size)).size() > capture_) {
      finish(Error{fmt::format("{} printed more than {} bytes", name_, capture_)});
      return false;
    }
  }
  if (size == 0) reader_ = {};
  return true;
}

void Program::exited(WaitStatus status) {
  pid_ = -1;
  // What it wrote is in the pipe by now. The pipe's end may never come: a daemon can inherit it.
  if (pipe_ && !read_output()) return;
  if (status.exit_status() == 0) return finish(std::move(output_));
  finish(Error{name_ + " " + status.describe()});
}

void Program::kill() {
  if (pid_ < 0) return;
  if (own_group_) ::kill(-pid_, SIGKILL);
  ::kill(pid_, SIGKILL);
  reaper_.abandon(std::exchange(pid_, -1));
}

void Program::finish(Result<std::string> result) {
  kill();
  reader_ = {};
  timer_ = {};
  std::exchange(done_, nullptr)(std::move(result));
}

}  // namespace ebbtide::sys
