#include "ebbtide/rehearse/container.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "ebbtide/core/exit.hpp"
#include "ebbtide/core/text.hpp"
#include "ebbtide/sys/files.hpp"
#include "ebbtide/sys/process.hpp"

namespace ebbtide::rehearse {
namespace {

constexpr std::size_t longest_line = 16384;
constexpr std::size_t lines_in_tail = 10;
/// How long to wait for processes that have had KILL. One that is stuck in the kernel may stay.
constexpr Duration kill_patience = 5s;

}  // namespace

Container::Container(sys::Loop& loop, sys::Reaper& reaper, Launch main, Callbacks callbacks)
    : reaper_(reaper),
      callbacks_(std::move(callbacks)),
      strangers_(sys::descendants_of(sys::list_processes(), ::getpid())),
      is_pid_1_(main.as_pid_1) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    throw Fatal(ExitCode::failed, sys::system_error("cannot make a pipe").message);
  }
  output_ = sys::Fd{ends[0]};
  their_end_ = sys::Fd{ends[1]};
  ::fcntl(output_.get(), F_SETFL, O_NONBLOCK);
  reader_ = loop.watch(output_.get(), POLLIN, [this](short) { read_output(); });

  main.output = their_end_.get();
  main_ = launch(std::move(main));
  reaper.expect(main_, [this](pid_t, sys::WaitStatus status) {
    kill();
    main_ = -1;
    read_output();
    if (!line_.empty()) end_line();
    callbacks_.exited(status);
  });
}

Container::~Container() {
  if (main_ > 0) reaper_.abandon(main_);
  reaper_.abandon(guest_);
  // A process may fork between the listing and its KILL, so this goes on until none is found.
  for (const auto limit = sys::now() + kill_patience; kill() && sys::now() < limit;) {
    ::poll(nullptr, 0, 5);
    for (pid_t pid = 0; (pid = ::waitpid(-1, nullptr, WNOHANG | __WALL)) > 0;) {
      if (pid == main_) main_ = -1;
    }
  }
}

void Container::exec(Launch what, std::function<void()> done) {
  what.output = their_end_.get();
  what.beside = is_pid_1_ ? main_ : 0;
  guest_ = launch(std::move(what));
  reaper_.expect(guest_, [this, done = std::move(done)](pid_t, sys::WaitStatus) {
    read_output();
    done();
  });
}

bool Container::drops(Signal signal) const {
  const auto status = sys::read_proc(main_, "status");
  const auto has = [&](std::string_view key) {
    const auto mask = parse_integer<std::uint64_t>(sys::status_field(status, key), 16);
    return !mask || sys::SignalSet::from_mask(*mask).has(signal);
  };
  return is_pid_1_ && !has("SigCgt") && !has("SigBlk");
}

void Container::signal(Signal signal) const {
  if (main_ > 0) ::kill(main_, signal);
}

bool Container::kill() const {
  signal(SIGKILL);
  auto table = sys::list_processes();
  // Taking a stranger out of the table also cuts off the processes below it. The program of
  // --load-exec is one too, and is known by being in our own session.
  std::erase_if(table, [&](const sys::ProcessInfo& process) {
    return ::getsid(process.pid) == ::getsid(0) ||
           std::ranges::any_of(strangers_, [&](const auto& other) { return other.is(process); });
  });
  const auto members = sys::descendants_of(table, ::getpid());
  for (const auto& member : members) {
    if (const auto process = sys::Process::open(member)) process->send(SIGKILL);
  }
  return !members.empty();
}

void Container::read_output() {
  // One read empties a pipe of the usual size, and endless output cannot block the loop.
  std::array<char, 65536> buffer;
  const auto size = ::read(output_.get(), buffer.data(), buffer.size());
  for (const char c : std::string_view{buffer.data(), size > 0 ? std::size_t(size) : 0}) {
    if (c == '\n') {
      end_line();
    } else if (line_.size() < longest_line) {
      line_ += c;
    }
  }
}

void Container::end_line() {
  callbacks_.line(line_);
  if (tail_.size() == lines_in_tail) tail_.erase(tail_.begin());
  tail_.push_back(std::exchange(line_, {}));
}

}  // namespace ebbtide::rehearse
