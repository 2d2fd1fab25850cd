#include "ebbtide/cluster/kube/blocking_runner.hpp"

namespace ebbtide::kube {

void BlockingRunner::interrupt(Signal signal) {
  interrupt_ = signal;
  deferred_ = false;
}

void BlockingRunner::throw_if_interrupted() const {
  if (interrupt_ != no_signal) throw SignalReceived{interrupt_};
}

void BlockingRunner::wait(const std::function<bool()>& done) {
  // An interrupted `fetch` leaves a callback behind that points into its stack frame. It is never
  // called, because the loop does not run again: only `run` can defer an interrupt.
  loop_.run_until([&] { return (interrupt_ != no_signal && !deferred_) || done(); });
  if (!deferred_) throw_if_interrupted();
}

void BlockingRunner::defer_interrupt(Duration time) {
  deferred_ = true;
  deferral_ = loop_.after(time, [this] { deferred_ = false; });
}

void BlockingRunner::pause(Duration period, const std::function<bool()>& done) {
  bool rang = false;
  const auto alarm = loop_.at(std::min(now() + period, limit_.deadline), [&] { rang = true; });
  wait([&] { return rang || (done && done()); });
}

Result<http::Response> BlockingRunner::fetch(Channel& channel, http::Request request) {
  std::optional<Result<http::Response>> result;
  channel.send(std::move(request), [&](Result<http::Response> got) { result = std::move(got); });
  wait([&] { return result.has_value(); });
  return std::move(result).value();
}

Result<std::string> BlockingRunner::run(
    const CommandLine& command, const sys::ProgramOptions& options,
    const std::function<Duration(const SignalReceived&)>& on_interrupt) {
  if (!deferred_) throw_if_interrupted();
  std::optional<Result<std::string>> result;
  const auto ended = [&] { return result.has_value(); };
  sys::ProgramRun program{loop_, reaper_, command, options,
                          [&](Result<std::string> got) { result = std::move(got); }};
  try {
    wait(ended);
  } catch (const SignalReceived& interrupt) {
    if (!on_interrupt) throw;
    defer_interrupt(on_interrupt(interrupt));
    program.terminate();
    wait(ended);
    if (!result.value()) throw;
    defer_interrupt(5s);
  }
  return std::move(result).value();
}

}  // namespace ebbtide::kube
