#pragma once

#include <functional>
#include <span>
#include <vector>

#include "ebbtide/rehearse/client.hpp"
#include "ebbtide/rehearse/container.hpp"
#include "ebbtide/report/log.hpp"

namespace ebbtide::rehearse {

/// Plays the kubelet and the balancer: starts the server, puts it under load, and stops it.
class Rehearsal {
 public:
  /// Throws Fatal if a URL is not this machine's.
  Rehearsal(const Options& options, report::Log& log);
  Rehearsal(const Rehearsal&) = delete;
  Rehearsal& operator=(const Rehearsal&) = delete;

  /// Does one run, and adds its record to `runs`. Throws Fatal if the server does not come up, or
  /// if a signal interrupts the rehearsal. Either way it leaves no process and no mark file.
  void perform(Method method);

  std::span<const Run> runs() const { return runs_; }

 private:
  void check_preconditions() const;
  Launch launch_of_server(Method method) const;
  Launch launch_of_ebbtide() const;
  void run_hook(Container& container, Instant limit);
  void record_end(sys::WaitStatus status);
  void read_line(std::string_view line);
  /// With no `url`, it waits for the program of --load-exec to succeed.
  void await_answer(const std::string& url, Instant limit, const Container& container);
  void stop_under_load(Container& container);
  [[noreturn]] void give_up(const std::string& why, const Container& container);
  /// Runs the loop until `done` returns true or `limit` has come, and returns `done()`.
  bool wait(Instant limit, const std::function<bool()>& done);
  Duration elapsed() const { return sys::now() - stop_time_; }
  void set_stage(std::string stage);
  void draw();

  const Options& options_;
  report::Log& log_;
  std::vector<Endpoint> endpoints_;
  sys::Loop loop_;
  sys::Reaper reaper_{loop_};
  Client::Context clients_{loop_, reaper_, options_, options_.plan.http};
  Signal interrupt_ = no_signal;
  sys::Ticket interrupt_handler_;
  sys::Ticket redraw_;

  std::vector<Run> runs_;
  /// When the current run's stop began. Until it has, this is when the run began.
  Instant stop_time_;
  bool stopping_ = false;
  bool hook_runs_ = false;
  std::string stage_;
};

}  // namespace ebbtide::rehearse
