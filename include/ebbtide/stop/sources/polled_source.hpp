#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "ebbtide/base/http/client.hpp"
#include "ebbtide/base/sys/program.hpp"
#include "ebbtide/stop/plan/plan.hpp"
#include "ebbtide/stop/sources/page_parser.hpp"
#include "ebbtide/stop/sources/source.hpp"

namespace ebbtide::sources {

/// A status page or a program that is polled for a count or a condition. A poll ends within
/// --probe-timeout.
class PolledSource final : public Source {
 public:
  /// `plan` and `spec` must outlive this. `observer` is shown the sockets of the polls.
  PolledSource(const Plan& plan, const SourceSpec& spec, sys::Loop& loop, sys::Reaper& reaper,
               http::Client::SocketObserver observer)
      : plan_(plan),
        spec_(spec),
        loop_(loop),
        reaper_(reaper),
        client_(loop, plan.http, std::move(observer)) {}

  void ask(Callback done) override;
  void cancel() override;
  void stay_disconnected() override;
  std::string present_value() const override { return present_value_; }

 private:
  bool counts() const { return spec_.until.empty(); }
  /// Its first condition of that kind, if any.
  const Condition* find_condition(Condition::Kind kind) const;
  std::unique_ptr<PageParser> make_parser();
  Reading test(const Value& value);
  Reading read_reply(const Result<http::Response>& reply);
  Reading read_output(const Result<std::string>& output);

  const Plan& plan_;
  const SourceSpec& spec_;
  sys::Loop& loop_;
  sys::Reaper& reaper_;
  std::unique_ptr<PageParser> parser_;
  http::Client client_;
  /// Between rare polls, a connection would only take up one of the server's workers.
  bool keep_alive_ = plan_.interval < 1s;
  std::optional<sys::ProgramRun> program_;
  /// Where a page has several values, the first that does not meet the condition.
  std::string present_value_;
  bool has_unmet_value_ = false;
};

}  // namespace ebbtide::sources
