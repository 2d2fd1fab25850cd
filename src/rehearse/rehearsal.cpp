#include "ebbtide/rehearse/rehearsal.hpp"

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>

#include "ebbtide/base/core/escape.hpp"
#include "ebbtide/base/core/exit.hpp"
#include "ebbtide/base/report/live_view.hpp"
#include "ebbtide/base/sys/rehearsal.hpp"
#include "ebbtide/base/sys/spawn.hpp"
#include "ebbtide/rehearse/container.hpp"
#include "ebbtide/rehearse/load.hpp"
#include "ebbtide/rehearse/render.hpp"

namespace ebbtide::rehearse {
namespace {

constexpr Duration probe_period = 100ms;
constexpr Duration redraw_period = 100ms;
constexpr std::size_t lines_in_tail = 10;

/// Every signal that would end this process, and can be caught. One that is ignored, as HUP is
/// under nohup, stays so.
sys::SignalSet fatal_signals() {
  constexpr sys::SignalSet others{SIGKILL, SIGSTOP, SIGTSTP,  SIGTTIN, SIGTTOU, SIGCONT,
                                  SIGCHLD, SIGURG,  SIGWINCH, SIGPIPE, SIGXFSZ};
  sys::SignalSet signals{SIGINT, SIGTERM, SIGQUIT};
  for (Signal signal = 1; signal <= last_signal; ++signal) {
    if (!others.has(signal) && !sys::is_ignored(signal)) signals.add(signal);
  }
  return signals;
}

/// One run, which is the last of `runs`.
class Rehearsal {
 public:
  Rehearsal(const RehearsalOptions& options, report::Log& log, std::span<Run> runs)
      : options_(options), log_(log), runs_(runs), run_(runs.back()) {}
  ~Rehearsal() {
    // Only then can no process make the mark again.
    container_.reset();
    if (run_.method == Method::ebbtide) ::unlink(options_.plan.mark_file.c_str());
    log_.set_footer({});
  }

  void start_server() {
    set_stage("starting " + options_.command.front());
    auto command = options_.wraps(run_.method) ? ebbtide_command() : CommandLine{};
    command.insert(command.end(), options_.command.begin(), options_.command.end());
    container_.emplace(loop_, reaper_, command, options_.as_pid_1,
                       Container::Callbacks{[this](auto line) { read_line(line); },
                                            [this](auto status) { record_end(status); }});
    const auto limit = loop_.now() + options_.start_timeout;
    for (const auto& url : options_.urls) await_answer(url, limit);
    if (options_.urls.empty()) await_answer("", limit);
  }

  void stop_under_load() {
    set_stage("warming up");
    Load load{context_, run_};
    kubelet_.wait(loop_.now() + warm_up);
    kubelet_.wait(loop_.now() + options_.start_timeout, [&] { return load.is_warm(); });
    if (run_.ending) give_up("it was asked to stop");

    const auto warm_up_time = elapsed();
    for (auto& request : run_.requests) {
      request.start -= warm_up_time;
      request.end -= warm_up_time;
    }
    context_.origin += warm_up_time;
    context_.stopping = true;
    const bool has_hook = run_.method == Method::ebbtide && options_.as_hook;
    kubelet_.stop(*container_, has_hook ? ebbtide_command() : CommandLine{});
    set_stage("the server has gone; waiting for the last clients");
    loop_.run_until([&] { return load.is_over(); });
  }

 private:
  Duration elapsed() const { return loop_.now() - context_.origin; }

  CommandLine ebbtide_command() const {
    CommandLine words = options_.passed_on;
    words.insert(words.begin(), sys::read_link("/proc/self/exe").value_or("ebbtide"));
    const bool debug = log_.options().level == LogLevel::debug;
    words.insert(words.end(), {"--log-format=json", "--log-level", debug ? "debug" : "info"});
    // Outside a PID namespace a hook would take this machine's PID 1 for the server.
    if (options_.as_hook && !options_.as_pid_1) {
      words.insert(words.end(), {fmt::format("--pid={}", container_->pid()), "--signal=none"});
    }
    if (options_.wraps(run_.method)) words.emplace_back("--");
    return words;
  }

  /// With no `url`, it waits for the program of --load-exec to succeed.
  void await_answer(std::string_view url, Instant limit) {
    Request last{.failure = Cause::refused};
    LoadClient client{context_, url.empty() ? ClientKind::program : ClientKind::fresh, url,
                      [&](const Request& request) { last = request; }};
    while (loop_.now() < limit && !run_.ending) {
      client.send();
      kubelet_.wait(limit, [&] { return !client.is_busy(); });
      if (!last.failure) return;
      kubelet_.wait(std::min(limit, loop_.now() + probe_period));
    }
    const auto subject = url.empty() ? options_.program.front() : redact_url(url);
    if (run_.ending) give_up(subject + " succeeded");
    // An attempt that began just before the limit has had no time to end.
    if (client.is_busy() && (last.problem.empty() || last.end + 1s < elapsed())) {
      last.problem = url.empty() ? "it was still running; it must end by itself"
                                 : "the reply did not end; load a stream through --load-exec";
    }
    give_up(fmt::format("{} did not succeed within {} ({}); check it, or raise --start-timeout",
                        subject, format_duration(options_.start_timeout), last.problem));
  }

  void record_end(sys::WaitStatus status) {
    run_.record_exit({elapsed(), status.exit_status(), status.killed_by()}, options_);
  }

  void read_line(const std::string& line) {
    log_.debug("output", line);
    if (tail_.size() == lines_in_tail) tail_.pop_front();
    tail_.push_back(line);
    if (context_.stopping) run_.record_log_line(line, elapsed());
  }

  [[noreturn]] void give_up(const std::string& why) {
    for (const auto& line : tail_) log_.info("output", "the server said: " + line);
    if (!run_.ending) throw Fatal(ExitCode::failed, why);
    const int status = run_.ending->status;
    throw Fatal(ExitCode::failed,
                fmt::format("in the {} run, {} ended with status {} before {}{}",
                            to_string(run_.method), options_.command.front(), status, why,
                            status == 0 ? "; it must stay in the foreground" : ""));
  }

  void set_stage(std::string_view stage) {
    stage_ = fmt::format("run {} of {} ({}): {}", runs_.size(), options_.methods.size(),
                         to_string(run_.method), stage);
    if (!report::LiveView::suits(log_)) log_.info("stage", stage_);
    draw();
  }

  void draw() {
    if (!report::LiveView::suits(log_)) return;
    const auto screen = report::measure_screen(STDERR_FILENO);
    auto lines = render_timeline(runs_.first(runs_.size() - (context_.stopping ? 0 : 1)), elapsed(),
                                 options_, screen);
    lines.push_back(escape(
        fmt::format("{} ({} sent, {} failed)", stage_, run_.requests.size(), run_.failures())));
    if (lines.size() >= screen.rows) lines.erase(lines.begin(), lines.end() - 1);
    log_.set_footer(lines);
    redraw_ = loop_.after(redraw_period, [this] { draw(); });
  }

  const RehearsalOptions& options_;
  report::Log& log_;
  std::span<const Run> runs_;
  Run& run_;
  sys::Loop loop_;
  sys::Reaper reaper_{loop_};
  LoadClient::Context context_{loop_, reaper_, options_};
  Kubelet kubelet_{loop_, options_, run_, [this](auto stage) { set_stage(stage); }};
  sys::Ticket interruption_ = loop_.on_signals(fatal_signals(), [](const sys::Delivery& delivery) {
    throw Fatal(static_cast<ExitCode>(status_for_signal(delivery.signal)),
                "interrupted by " + signal_name(delivery.signal));
  });
  sys::Ticket redraw_;
  std::optional<Container> container_;
  std::string stage_;
  std::deque<std::string> tail_;
};

}  // namespace

std::vector<Run> perform(const RehearsalOptions& options, report::Log& log) {
  sys::require_executable("cannot run", options.command);
  sys::require_executable("cannot run", options.program);
  ::setenv(sys::rehearsal_variable, options.plan.in_kubernetes ? "pod" : "other", 1);
  std::vector<Run> runs;
  for (const auto method : options.methods) {
    for (const auto& url : options.urls) check_unclaimed(url, options.plan.http);
    // It may belong to a real drain, and `run` would remove it.
    if (const auto& mark = options.plan.mark_file; ::access(mark.c_str(), F_OK) == 0) {
      throw Fatal(ExitCode::failed,
                  "--mark-file " + mark + " exists already; remove it, or give another path");
    }
    runs.push_back({.method = method});
    Rehearsal rehearsal{options, log, runs};
    rehearsal.start_server();
    rehearsal.stop_under_load();
  }
  return runs;
}

}  // namespace ebbtide::rehearse
