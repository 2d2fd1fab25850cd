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

}  // namespace

Rehearsal::Rehearsal(const Options& options, report::Log& log)
    : options_(options), log_(log), http_(options.plan.http) {
  // That socket is the status page's. The load goes to the port in its URL.
  http_.unix_socket.clear();
  for (const auto& url : options.urls) {
    endpoints_.push_back(
        or_fatal(local_endpoint_of(url, http_), ExitCode::usage, "--load " + redact_url(url)));
  }
  sys::SignalSet interrupts{SIGINT, SIGTERM, SIGQUIT};
  if (!sys::is_ignored(SIGHUP)) interrupts.add(SIGHUP);
  interrupt_handler_ = loop_.on_signals(
      interrupts, [this](const sys::Delivery& delivery) { interrupt_ = delivery.signal; });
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

  std::vector<std::string> environment;
  if (method == Method::ebbtide)
    environment.push_back(fmt::format("{}=1", sys::rehearsal_variable));
  const auto exited = [this](sys::WaitStatus status) {
    auto& ending = runs_.back().ending;
    if (!ending) ending = {elapsed(), status.exit_status(), status.killed_by()};
  };
  Container container{loop_,
                      reaper_,
                      command_for(method),
                      std::move(environment),
                      {[this](std::string_view line) { read_line(line); }, exited}};
  const auto limit = sys::now() + options_.start_timeout;
  for (const auto& url : options_.urls) await_answer(url, limit, container);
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

CommandLine Rehearsal::command_for(Method method) const {
  if (method != Method::ebbtide) return options_.command;
  CommandLine words{
      sys::read_link("/proc/self/exe").value_or("ebbtide"), "run", "--log-format=json",
      log_.options().level == LogLevel::debug ? "--log-level=debug" : "--log-level=info"};
  words.insert(words.end(), options_.run_options.begin(), options_.run_options.end());
  words.emplace_back("--");
  words.insert(words.end(), options_.command.begin(), options_.command.end());
  return words;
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
  if (event == "signal" && !run.signalled) run.signalled = elapsed();
  if (event == "summary") run.summary = {(*entry)["message"].text(), (*entry)["verdict"].text()};
}

void Rehearsal::await_answer(const std::string& url, Instant limit, const Container& container) {
  const auto has_ended = [this] { return runs_.back().ending.has_value(); };
  Attempt last{.failure = Cause::refused, .detail = "no reply"};
  Client client{loop_, {url, http_, options_.start_timeout + 1s}, [&](const Attempt& attempt) {
                  last = attempt;
                }};
  while (sys::now() < limit && !has_ended()) {
    client.send();
    wait(limit, [&] { return !client.is_busy() || has_ended(); });
    if (!last.failure) break;
    wait(std::min(limit, sys::now() + probe_period), has_ended);
  }
  if (last.failure) {
    give_up(has_ended() ? redact_url(url) + " answered"
                        : fmt::format("{} did not answer within {} ({}); check the URL, or raise "
                                      "--start-timeout",
                                      redact_url(url), format_duration(options_.start_timeout),
                                      last.detail),
            container);
  }
  if (last.status >= 400 && runs_.size() == 1) {
    log_.warn("load", fmt::format("{} answers with HTTP {}, which counts as served",
                                  redact_url(url), last.status));
  }
}

void Rehearsal::stop_under_load(const Container& container) {
  auto& run = runs_.back();
  const auto has_ended = [&] { return run.ending.has_value(); };
  set_stage("warming up");
  Load load{loop_, options_, http_, [&](ClientKind client, Instant start, auto failure) {
              run.requests.push_back({client, start - stop_time_, elapsed(), failure});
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
  if (run.method == Method::sleep) {
    set_stage("sleeping for " + format_duration(options_.sleep));
    wait(std::min(stop_time_ + options_.sleep, kill_time), has_ended);
    kill_time = std::max(kill_time, sys::now() + kubelet_minimum);
  }
  container.signal(options_.stop_signal);
  if (run.method != Method::ebbtide) run.signalled = elapsed();
  set_stage(fmt::format("sent {}; KILL is due at {}", signal_name(options_.stop_signal),
                        format_elapsed(kill_time - stop_time_)));
  if (!wait(kill_time, has_ended)) {
    run.ending = {elapsed(), status_for_signal(SIGKILL), SIGKILL, /*overdue=*/true};
    container.kill();
  }
  set_stage("the server has gone; waiting for the last clients");
  wait(Instant::max(), [&] { return load.is_over(); });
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
  stage_ = fmt::format("run {} of {} ({}): {}", runs_.size(), options_.compare ? 3 : 1,
                       to_string(runs_.back().method), stage);
  if (!report::LiveView::suits(log_)) log_.info("stage", stage_);
  draw();
}

void Rehearsal::draw() {
  if (!report::LiveView::suits(log_)) return;
  const auto screen = report::measure_screen(STDERR_FILENO);
  auto lines = render_timeline(runs().first(runs_.size() - (stopping_ ? 0 : 1)), elapsed(),
                               options_, screen);
  const auto totals = tally(runs_.back());
  lines.push_back(
      escape(fmt::format("{} ({} sent, {} failed)", stage_, totals.sent, totals.failed)));
  if (lines.size() >= screen.rows) lines.erase(lines.begin(), lines.end() - 1);
  log_.set_footer(lines);
  redraw_ = loop_.after(redraw_period, [this] { draw(); });
}

}  // namespace ebbtide::rehearse
