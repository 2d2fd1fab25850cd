#pragma once

#include <functional>
#include <stdexcept>
#include <string>

#include "ebbtide/http/client.hpp"
#include "ebbtide/sys/loop.hpp"
#include "ebbtide/sys/program.hpp"
#include "ebbtide/sys/reaper.hpp"

namespace ebbtide::kube {

/// TERM or INT arrived.
class Interrupted : public std::runtime_error {
 public:
  explicit Interrupted(Signal signal)
      : std::runtime_error("received " + signal_name(signal)), signal_(signal) {}
  Signal signal() const { return signal_; }

 private:
  Signal signal_;
};

/// Lets code that does one thing at a time be written in a straight line: each call runs the loop
/// until its work is done, or drops that work and throws Interrupted.
class BlockingRunner {
 public:
  BlockingRunner();

  sys::Loop& loop() { return loop_; }

  void sleep_until(Instant when);
  Result<http::Response> fetch(http::Client& client, http::Request request);
  Result<std::string> run(const CommandLine& command, const sys::ProgramOptions& options);

 private:
  void wait(const std::function<bool()>& done);

  sys::Loop loop_;
  sys::Reaper reaper_{loop_};
  Signal interrupt_ = no_signal;
  sys::Ticket handler_;
};

}  // namespace ebbtide::kube
