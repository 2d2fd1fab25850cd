#include "ebbtide/kube/blocking_runner.hpp"

namespace ebbtide::kube {

BlockingRunner::BlockingRunner()
    : handler_(loop_.on_signals({SIGTERM, SIGINT}, [this](const sys::Delivery& delivery) {
        interrupt_ = delivery.signal;
      })) {}

void BlockingRunner::wait(const std::function<bool()>& done) {
  // The interrupt is never cleared, so the loop does not run again, and a callback that was left
  // behind is never called.
  loop_.run_until([&] { return interrupt_ != no_signal || done(); });
  if (interrupt_ != no_signal) throw Interrupted{interrupt_};
}

void BlockingRunner::sleep_until(Instant when) {
  bool rang = false;
  const auto alarm = loop_.at(when, [&] { rang = true; });
  wait([&] { return rang; });
}

Result<http::Response> BlockingRunner::fetch(http::Client& client, http::Request request) {
  std::optional<Result<http::Response>> result;
  client.send(std::move(request), [&](Result<http::Response> got) { result = std::move(got); });
  wait([&] { return result.has_value(); });
  return std::move(result).value();
}

Result<std::string> BlockingRunner::run(const CommandLine& command,
                                        const sys::ProgramOptions& options) {
  std::optional<Result<std::string>> result;
  const sys::Program program{loop_, reaper_, command, options,
                             [&](Result<std::string> got) { result = std::move(got); }};
  wait([&] { return result.has_value(); });
  return std::move(result).value();
}

}  // namespace ebbtide::kube
