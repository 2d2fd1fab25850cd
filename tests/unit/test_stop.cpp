#include "test_stop.hpp"

#include <sys/mman.h>

#include <stdexcept>

#include <fmt/format.h>

#include "ebbtide/base/sys/files.hpp"
#include "ebbtide/cli/command_line.hpp"
#include "ebbtide/cli/local_commands.hpp"
#include "ebbtide/stop/drain/decisions.hpp"
#include "ebbtide/stop/drain/target.hpp"
#include "ebbtide/stop/plan/resolve.hpp"

namespace ebbtide {
namespace {

/// How long a process takes to act on a signal, and the kubelet to follow a hook with TERM.
constexpr Duration signal_delay = 2ms;
constexpr Duration kubelet_delay = 20ms;

PlanFor command_of(std::string_view line) {
  return line.starts_with("run") ? PlanFor::run : PlanFor::drain;
}

struct TimedCall final : drain::PendingCall {
  sys::Ticket end;
};

}  // namespace

class TestStop::Sampler final : public traffic::Sampler {
 public:
  Sampler(TestStop& stop, Instant origin)
      : stop_(stop), offset_(origin - TestLoop::start), sockets_(stop.plan_) {
    if (!stop.server.has_socket) return;
    sockets_.begin_listing();
    const sys::Socket listener{
        .state = sys::SocketState::listening, .local = {.port = 80}, .inode = 1};
    sockets_.note_listener(listener);
    if (!sockets_.take_unresolved_sockets().empty()) {
      sockets_.answer({&listener.inode, 1}, {}, false);
    }
    sockets_.note_listener(listener);
    sockets_.update();
  }

  traffic::Sample list(sys::Budget /*budget*/) override {
    return from_origin(stop_.listing ? stop_.listing() : stop_.server.list());
  }
  traffic::Sample take_closes(Duration /*patience*/) override {
    return from_origin(stop_.server.take_closes());
  }
  const traffic::BackendSockets& sockets() const override { return sockets_; }

 private:
  traffic::Sample from_origin(traffic::Sample sample) const {
    sample.time -= offset_;
    if (sample.end) sample.end->begun -= offset_;
    return sample;
  }

  TestStop& stop_;
  Duration offset_;
  traffic::BackendSockets sockets_;
};

class TestStop::Source final : public sources::Source {
 public:
  explicit Source(TestStop& stop) : stop_(stop) {}

  void ask(Callback done) override {
    stop_.polls.push_back(stop_.loop.elapsed());
    answer_ = stop_.loop.after(1ms, [this, done] { done(stop_.source(stop_.loop.elapsed())); });
  }
  void cancel() override { answer_ = {}; }
  std::optional<SessionTotals> sessions() const override {
    const bool has_looked = stop_.sessions && !stop_.polls.empty();
    return has_looked ? stop_.sessions(stop_.loop.elapsed()) : std::nullopt;
  }

 private:
  TestStop& stop_;
  sys::Ticket answer_;
};

class TestStop::Flags final : public drain::PodFlags {
 public:
  explicit Flags(TestPod& pod) : flags_(pod.flags) {}
  ~Flags() override {
    std::erase_if(flags_, [this](const auto& entry) { return entry.second == this; });
  }

  void set(std::int64_t flag, bool is_raised) override {
    std::erase_if(flags_,
                  [&](const auto& entry) { return entry.first == flag && entry.second == this; });
    if (is_raised) flags_.emplace(flag, this);
  }
  std::optional<std::int64_t> lowest(std::int64_t first, std::int64_t last) const override {
    for (const auto& [flag, owner] : flags_) {
      if (flag >= first && flag <= last && owner != this) return flag;
    }
    return std::nullopt;
  }

 private:
  std::multimap<std::int64_t, const void*>& flags_;
};

Plan TestStop::plan_of(std::string_view line, Where where, const Preset* recognised) {
  const auto call = cli::parse_command_line(or_fatal(split_words(line), ExitCode::usage));
  or_fatal(call->parsed, ExitCode::usage);
  or_fatal(call->options.read(), ExitCode::usage);
  auto settings = dynamic_cast<cli::PlanCommand&>(*call->command).plan_options().settings();
  apply_facts(settings);
  const auto platform = platform_for(settings.command, where == Where::pod);
  return or_fatal(recognised != nullptr ? resolve(settings, *recognised, platform)
                                        : resolve(settings, platform),
                  ExitCode::usage);
}

TestStop::TestStop(std::string_view line, Where where, std::shared_ptr<TestPod> pod)
    : TestStop(plan_of(line, where), command_of(line), std::move(pod)) {}

TestStop::TestStop(Plan plan, PlanFor command, std::shared_ptr<TestPod> pod)
    : pod_(std::move(pod)),
      plan_(std::move(plan)),
      command_(command),
      log_file_(::memfd_create("log", MFD_CLOEXEC)),
      log_(log_file_.get()) {
  server.on_exit = [this] { loop.schedule(loop.elapsed(), [this] { on_exit(); }); };
}

TestStop::~TestStop() = default;

void TestStop::begin(Duration when) {
  has_begun_ = true;
  loop.schedule(when, [this] {
    session_.emplace(drain::Context{plan_, log_, loop, *this}, static_cast<Backend&>(*this),
                     loop.now());
  });
}

void TestStop::run(Duration limit) {
  if (!has_begun_) begin();
  while (!has_ended_ && loop.elapsed() < limit) {
    loop.run_once(TestLoop::start + limit);
    follow_session();
  }
}

void TestStop::follow_session() {
  if (!session_ || summary_ || !(session_->finished() || session_->only_watches())) return;
  summary_ = session_->summary();
  if (command_ == PlanFor::drain) returned_at = loop.elapsed();
  has_ended_ = session_->finished();
  if (has_ended_) return;
  loop.schedule(loop.elapsed() + kubelet_delay, [this] { (void)send(SignalStep::stop, SIGTERM); });
}

void TestStop::feed_at(Duration when, const Event& event) {
  loop.schedule(when, [this, event] { session_.value().feed(event); });
}

void TestStop::on_exit() {
  if (!session_) return;
  if (command_ == PlanFor::run || !plan_.in_kubernetes) return session_->feed(BackendExited{});
  session_.reset();
  has_ended_ = true;
}

std::optional<Duration> TestStop::signalled_at() const {
  return signals.empty() ? std::nullopt : std::optional{signals.front().when};
}

std::string TestStop::log_text() const {
  return or_fatal(sys::read_file(fmt::format("/proc/self/fd/{}", log_file_.get())),
                  ExitCode::failed);
}

std::unique_ptr<traffic::Sampler> TestStop::make_sampler(sys::Scope /*scope*/, Instant origin) {
  return std::make_unique<Sampler>(*this, origin);
}

std::unique_ptr<sources::Source> TestStop::make_source(sys::Scope /*scope*/) {
  return std::make_unique<Source>(*this);
}

std::unique_ptr<drain::PendingCall> TestStop::start_call(const Call& call, Duration timeout,
                                                         std::function<void(Status)> done) {
  calls.push_back({loop.elapsed(), call.describe()});
  const auto [takes, result] = call_result(call);
  const Status status = takes <= timeout ? result : Error{"it ran out of time"};
  auto pending = std::make_unique<TimedCall>();
  pending->end = loop.after(std::min(takes, timeout), [done, status] { done(status); });
  return pending;
}

std::unique_ptr<drain::PodFlags> TestStop::open_pod_flags() {
  return std::make_unique<Flags>(*pod_);
}

drain::Backend::Traits TestStop::traits() const {
  using Kind = sys::Scope::Kind;
  if (command_ == PlanFor::run) {
    return {{Kind::child}, plan_.signals.stop_signal(SIGTERM), ExitWait::endless};
  }
  return {.scope = plan_.target.empty() ? drain::scope_of(plan_, nullptr) : sys::Scope{Kind::tree},
          .stop_signal = plan_.drain_signal(),
          .exit_wait = drain::exit_wait_of_hook(plan_),
          .standalone = true,
          .stays_to_watch = plan_.in_kubernetes};
}

Result<drain::Sent> TestStop::send(SignalStep step, Signal signal) {
  signals.push_back({loop.elapsed(), signal});
  if (step != SignalStep::notify) {
    loop.schedule(loop.elapsed() + signal_delay,
                  [this, signal] { signal == SIGKILL ? server.exit() : server.take_signal(); });
  }
  return drain::Sent{.pids = {1}};
}

}  // namespace ebbtide
