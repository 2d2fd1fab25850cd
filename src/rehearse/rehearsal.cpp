#include "ebbtide/rehearse/rehearsal.hpp"

#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "ebbtide/core/escape.hpp"
#include "ebbtide/core/exit.hpp"
#include "ebbtide/core/text.hpp"
#include "ebbtide/kube/value.hpp"
#include "ebbtide/rehearse/addresses.hpp"
#include "ebbtide/rehearse/load.hpp"
#include "ebbtide/rehearse/render.hpp"
#include "ebbtide/report/live_view.hpp"
#include "ebbtide/sys/files.hpp"
#include "ebbtide/sys/rehearsal.hpp"
#include "ebbtide/sys/spawn.hpp"

namespace ebbtide::rehearse {
namespace {

constexpr Duration probe_period = 100ms;
constexpr Duration redraw_period = 100ms;
/// A kubelet leaves this much time between the signal and KILL, even if a hook has run too long.
constexpr Duration kubelet_minimum = 2s;

/// Calls a function when it goes out of scope.
class Cleanup {
 public:
  explicit Cleanup(std::function<void()> action) : action_(std::move(action)) {}
  Cleanup(const Cleanup&) = delete;
  Cleanup& operator=(const Cleanup&) = delete;
  ~Cleanup() { action_(); }

 private:
  std::function<void()> action_;
};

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

}  // namespace

Rehearsal::Rehearsal(const Options& options, report::Log& log) : options_(options), log_(log) {
  // That socket is the status page's. The load goes to the port in its URL.
  clients_.http.unix_socket.clear();
  for (const auto& url : options.urls) {
    endpoints_.push_back(or_fatal(local_endpoint_of(url, clients_.http), ExitCode::usage,
                                  "--load " + redact_url(url)));
  }
  for (const auto* const command : {&options.command, &options.program}) {
    if (const int error = command->empty() ? 0 : sys::check_executable(command->front())) {
      throw Fatal(ExitCode::failed,
                  sys::system_error("cannot run " + command->front(), error).message);
    }
  }
  interrupt_handler_ = loop_.on_signals(
      fatal_signals(), [this](const sys::Delivery& delivery) { interrupt_ = delivery.signal; });
}

void Rehearsal::perform(Method method) {
  check_preconditions();
  // This is declared before the container, so it runs once no process can make the mark again.
  const Cleanup cleanup{[this, method] {
    redraw_ = {};
    log_.set_footer({});
    if (method == Method::ebbtide) ::unlink(options_.plan.mark_file.c_str());
  }};
  runs_.push_back({.method = method});
  stop_time_ = sys::now();
  stopping_ = false;
  set_stage("starting " + options_.command.front());

  Container container{loop_,
                      reaper_,
                      launch_of_server(method),
                      {[this](std::string_view line) { read_line(line); },
                       [this](sys::WaitStatus status) { record_end(status); }}};
  const auto limit = sys::now() + options_.start_timeout;
  for (const auto& url : options_.urls) await_answer(url, limit, container);
  if (options_.urls.empty()) await_answer("", limit, container);
  stop_under_load(container);
}

void Rehearsal::check_preconditions() const {
  for (const auto& endpoint : endpoints_) or_fatal(check_port_is_free(endpoint), ExitCode::failed);
  // It may belong to a real drain, and `run` would remove it.
  if (const auto& mark = options_.plan.mark_file; ::access(mark.c_str(), F_OK) == 0) {
    throw Fatal(ExitCode::failed,
                "--mark-file " + mark + " exists already; remove it, or give another path");
  }
}

Launch Rehearsal::launch_of_ebbtide() const {
  CommandLine words = options_.passed_on;
  words.insert(words.begin(), sys::read_link("/proc/self/exe").value_or("ebbtide"));
  words.emplace_back("--log-format=json");
  words.emplace_back(log_.options().level == LogLevel::debug ? "--log-level=debug"
                                                             : "--log-level=info");
  return {words, fmt::format("{}={}", sys::rehearsal_variable,
                             options_.plan.in_kubernetes ? "pod" : "other")};
}

Launch Rehearsal::launch_of_server(Method method) const {
  Launch server;
  if (method == Method::ebbtide && !options_.as_hook) {
    server = launch_of_ebbtide();
    server.command.emplace_back("--");
  }
  server.command.insert(server.command.end(), options_.command.begin(), options_.command.end());
  server.as_pid_1 = options_.as_pid_1;
  return server;
}

void Rehearsal::run_hook(Container& container, Instant limit) {
  set_stage("running the hook");
  auto hook = launch_of_ebbtide();
  // Outside a PID namespace the hook would take this machine's PID 1 for the server.
  if (!options_.as_pid_1) {
    hook.command.insert(hook.command.end(),
                        {fmt::format("--pid={}", container.pid()), "--signal=none"});
  }
  hook_runs_ = true;
  container.exec(std::move(hook), [this] { hook_runs_ = false; });
  wait(limit, [this] { return !hook_runs_ || runs_.back().ending; });
}

void Rehearsal::record_end(sys::WaitStatus status) {
  auto& run = runs_.back();
  if (run.ending) return;
  // ebbtide logs no signal that it only passes on, and a hook that ends PID 1 may die unheard.
  const auto& plan = options_.plan;
  const bool may_be_signalled = options_.as_hook
                                    ? elapsed() >= plan.timing.delay
                                    : !plan.signals.requests_stop(options_.stop_signal);
  run.ending = {elapsed(), status.exit_status(), status.killed_by()};
  run.ending->crashed = is_crash(status.exit_status(), run.signalled || may_be_signalled);
}

void Rehearsal::read_line(std::string_view line) {
  log_.debug("output", line);
  // The server writes to the same pipe, and may have left a line unfinished.
  const auto start = line.rfind(R"({"time":)");
  auto& run = runs_.back();
  if (run.method != Method::ebbtide || !stopping_ || start == std::string_view::npos) return;
  const auto entry = kube::Value::parse(line.substr(start));
  if (!entry) return;
  const auto event = (*entry)["event"].text();
  if (event == "signal" && !run.signalled && run.summary.message.empty()) run.signalled = elapsed();
  if (event != "summary") return;
  run.summary = {(*entry)["message"].text(), (*entry)["verdict"].text()};
  // Any signal so far was then for processes that the server had left behind.
  if ((*entry)["signal"].text().empty()) run.signalled.reset();
}

void Rehearsal::await_answer(const std::string& url, Instant limit, const Container& container) {
  const auto has_ended = [this] { return runs_.back().ending.has_value(); };
  Attempt last{.failure = Cause::refused};
  Client client{clients_, url.empty() ? ClientKind::program : ClientKind::fresh, url,
                [&](const Attempt& attempt) { last = attempt; }};
  Instant asked = sys::now();
  while (sys::now() < limit && !has_ended()) {
    asked = sys::now();
    client.send();
    wait(limit, [&] { return !client.is_busy() || has_ended(); });
    if (!last.failure) return;
    wait(std::min(limit, sys::now() + probe_period), has_ended);
  }
  const auto subject = url.empty() ? options_.program.front() : redact_url(url);
  if (has_ended()) give_up(subject + (url.empty() ? " succeeded" : " answered"), container);
  // An attempt that began just before the limit has had no time to end.
  const bool is_endless = client.is_busy() && (last.detail.empty() || asked + 1s < limit);
  const auto* const endless = url.empty()
                                  ? "it was still running; it must end by itself"
                                  : "the reply did not end; load a stream through --load-exec";
  give_up(fmt::format("{} did not {} within {} ({}); check it, or raise --start-timeout", subject,
                      url.empty() ? "succeed" : "answer", format_duration(options_.start_timeout),
                      is_endless ? endless : last.detail),
          container);
}

void Rehearsal::stop_under_load(Container& container) {
  auto& run = runs_.back();
  const auto has_ended = [&] { return run.ending.has_value(); };
  set_stage("warming up");
  Load load{clients_, [&](ClientKind client, Instant start, const Attempt& attempt) {
              run.requests.push_back({client, start - stop_time_, elapsed(), attempt.failure});
              if (run.first_error.empty()) run.first_error = attempt.detail;
            }};
  wait(sys::now() + warm_up, has_ended);
  wait(sys::now() + options_.start_timeout, [&] { return load.is_warm() || has_ended(); });
  if (has_ended()) give_up("it was asked to stop", container);

  const auto warm_up_time = elapsed();
  for (auto& request : run.requests) {
    request.start -= warm_up_time;
    request.end -= warm_up_time;
  }
  stop_time_ += warm_up_time;
  stopping_ = true;
  load.let_go_at(stop_time_ + options_.lag);

  auto kill_time = stop_time_ + options_.grace_period;
  const bool is_wrapped = run.method == Method::ebbtide && !options_.as_hook;
  if (run.method == Method::sleep) {
    set_stage("sleeping for " + format_duration(options_.plain_sleep));
    wait(std::min(stop_time_ + options_.plain_sleep, kill_time), has_ended);
  } else if (run.method == Method::ebbtide && options_.as_hook) {
    run_hook(container, kill_time);
  }
  if (run.method != Method::bare && !is_wrapped) {
    kill_time = std::max(kill_time, sys::now() + kubelet_minimum);
  }
  container.signal(options_.stop_signal);
  if (!is_wrapped && !run.signalled && !has_ended()) run.signalled = elapsed();
  set_stage(fmt::format("sent {}; KILL is due at {}", signal_name(options_.stop_signal),
                        format_elapsed(kill_time - stop_time_)));
  if (!wait(kill_time, has_ended)) {
    run.ending = {elapsed(), status_for_signal(SIGKILL), SIGKILL, /*overdue=*/true};
    run.ending->ignored_signal = !is_wrapped && container.drops(options_.stop_signal);
    container.kill();
  }
  set_stage("the server has gone; waiting for the last clients");
  wait(Instant::max(), [&] { return load.is_over(); });
  run.rejection = load.rejection();
}

void Rehearsal::give_up(const std::string& why, const Container& container) {
  for (const auto& line : container.tail()) log_.info("output", "the server said: " + line);
  const auto& ending = runs_.back().ending;
  if (!ending) throw Fatal(ExitCode::failed, why);
  throw Fatal(ExitCode::failed,
              fmt::format("in the {} run, {} ended with status {} before {}{}",
                          to_string(runs_.back().method), options_.command.front(), ending->status,
                          why, ending->status == 0 ? "; it must stay in the foreground" : ""));
}

bool Rehearsal::wait(Instant limit, const std::function<bool()>& done) {
  bool late = false;
  const auto timer =
      limit == Instant::max() ? sys::Ticket{} : loop_.at(limit, [&] { late = true; });
  loop_.run_until([&] { return late || interrupt_ != no_signal || done(); });
  if (interrupt_ == no_signal) return done();
  throw Fatal(static_cast<ExitCode>(status_for_signal(interrupt_)),
              "interrupted by " + signal_name(interrupt_));
}

void Rehearsal::set_stage(std::string stage) {
  stage_ = fmt::format("run {} of {} ({}): {}", runs_.size(), options_.methods.size(),
                       to_string(runs_.back().method), stage);
  if (!report::LiveView::suits(log_)) log_.info("stage", stage_);
  draw();
}

void Rehearsal::draw() {
  if (!report::LiveView::suits(log_)) return;
  const auto screen = report::measure_screen(STDERR_FILENO);
  auto lines = render_timeline(runs().first(runs_.size() - (stopping_ ? 0 : 1)), elapsed(),
                               options_, screen);
  const auto& run = runs_.back();
  lines.push_back(
      escape(fmt::format("{} ({} sent, {} failed)", stage_, run.requests.size(), run.failures())));
  if (lines.size() >= screen.rows) lines.erase(lines.begin(), lines.end() - 1);
  log_.set_footer(lines);
  redraw_ = loop_.after(redraw_period, [this] { draw(); });
}

}  // namespace ebbtide::rehearse
