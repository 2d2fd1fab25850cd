#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ebbtide/stop/drain/session.hpp"
#include "ebbtide/stop/plan/settings.hpp"
#include "model_server.hpp"

namespace ebbtide {

/// What the containers of one pod share.
struct TestPod {
  TestLoop loop;
  std::multimap<std::int64_t, const void*> flags;  ///< Each with its owner.
};

/// A whole stop on a TestLoop: the real Session, with models of all that it touches.
///
///     TestStop stop{"run --preset auto --sleep 3s"};
///     stop.server.requests({.when = -1s}, 50ms, 2s);
///     stop.run();
///     CHECK(stop.signalled_at() == 3s);
///
/// A `drain` in a pod dies with its server, and the kubelet's TERM follows its return.
class TestStop final : drain::Surroundings, drain::Backend {
  std::shared_ptr<TestPod> pod_;

 public:
  enum class Where { pod, elsewhere };

  /// `line` is read as the binary reads it. `recognised` is the server that `--preset auto` finds.
  static Plan plan_of(std::string_view line, Where where = Where::pod,
                      const Preset* recognised = nullptr);

  explicit TestStop(std::string_view line, Where where = Where::pod,
                    std::shared_ptr<TestPod> pod = std::make_shared<TestPod>());
  TestStop(Plan plan, PlanFor command, std::shared_ptr<TestPod> pod = std::make_shared<TestPod>());
  ~TestStop() override;

  /// The stop request comes at `when`, as soon as the loop runs.
  void begin(Duration when = 0s);
  /// Begins, unless it has, and runs until the stop has ended or until `limit`.
  void run(Duration limit = 2h);
  void feed_at(Duration when, const Event& event);

  struct Sending {
    Duration when;
    Signal signal;
    bool operator==(const Sending&) const = default;
  };
  struct CallMade {
    Duration when;
    std::string what;
    bool operator==(const CallMade&) const = default;
  };

  /// When the server got its first signal, from ebbtide or from the kubelet.
  std::optional<Duration> signalled_at() const;
  /// The summary that the command printed.
  const report::Summary& summary() const { return summary_.value(); }
  /// The summary that was last written to the termination message.
  const report::Summary& message() const { return message_.value(); }
  std::string log_text() const;

  TestLoop& loop = pod_->loop;
  ModelServer server{loop};
  /// What the kernel shows, if not `server`: a recording of a real server, for example.
  std::function<traffic::Sample()> listing;
  /// What the page, program or database says at each time.
  std::function<Reading(Duration)> source = [](Duration) { return Error{"connection refused"}; };
  std::function<std::optional<SessionTotals>(Duration)> sessions;
  /// How long each call takes, and how it ends.
  std::function<std::pair<Duration, Status>(const Call&)> call_result = [](const Call&) {
    return std::pair{10ms, Status{Done{}}};
  };
  /// What other drains have done about the stop call, at each time.
  std::function<drain::Turn(Duration)> stop_call_turn = [](Duration) { return drain::Turn::ours; };
  report::Log& log() { return log_; }

  std::vector<Sending> signals;
  std::vector<CallMade> calls;
  std::vector<Duration> polls;
  std::vector<Duration> messages_written;
  std::optional<Duration> returned_at;  ///< When a `drain` returned.

 private:
  class Sampler;
  class Source;
  class Flags;

  std::unique_ptr<traffic::Sampler> make_sampler(sys::Scope scope, Instant origin) override;
  std::unique_ptr<sources::Source> make_source(sys::Scope scope) override;
  bool is_page_local() const override { return !plan_.only_page().empty(); }
  std::unique_ptr<drain::PendingCall> start_call(const Call& call, Duration timeout,
                                                 std::function<void(Status)> done) override;
  std::unique_ptr<drain::PodFlags> open_pod_flags() override;
  void write_termination_message(const report::Summary& summary) override {
    message_ = summary;
    messages_written.push_back(loop.elapsed());
  }

  Traits traits() const override;
  Result<drain::Sent> send(SignalStep step, Signal signal) override;
  drain::Turn claim_stop_call() override { return stop_call_turn(loop.elapsed()); }

  void on_exit();
  void follow_session();

  Plan plan_;
  PlanFor command_;
  sys::Fd log_file_;
  report::Log log_;
  std::optional<drain::Session> session_;
  std::optional<report::Summary> summary_;
  std::optional<report::Summary> message_;
  bool has_begun_ = false;
  bool has_ended_ = false;
};

}  // namespace ebbtide
