#include "ebbtide/http/client.hpp"
#include "ebbtide/sources/page_parser.hpp"
#include "ebbtide/sources/source.hpp"

namespace ebbtide::sources {
namespace {

std::unique_ptr<PageParser> parser_for(const Plan& plan) {
  if (plan.source == SourceKind::prometheus) return metrics_parser(plan.metrics);
  if (plan.source == SourceKind::nginx) return stub_status_parser();
  if (plan.source == SourceKind::text) return text_parser(plan.fields);
  return json_parser(plan.fields);
}

class PageSource : public Source {
 public:
  PageSource(const Plan& plan, sys::Loop& loop, http::Client::SocketObserver observer)
      : plan_(plan),
        client_(loop, plan.http, std::move(observer)),
        // Between rare polls, a connection would only take up one of the server's workers.
        keep_alive_(plan.interval < 1s) {}

  void ask(Callback done) override {
    parser_ = parser_for(plan_);
    client_.send({.url = plan_.url,
                  .timeout = plan_.probe_timeout,
                  .keep_alive = keep_alive_,
                  .on_body = [this](std::string_view piece) { return parser_->feed(piece); }},
                 [this, done = std::move(done)](const auto& response) { done(read(response)); });
  }

  void cancel() override { client_.close(); }

  void stay_disconnected() override {
    keep_alive_ = false;
    cancel();
  }

 private:
  Reading read(const Result<http::Response>& response) {
    const auto parser = std::move(parser_);
    if (const auto answered = http::check_reply(response); !answered) return answered.failure();
    return parser->finish(response->has_known_end ? PageEnd::stated : PageEnd::closed);
  }

  const Plan& plan_;
  std::unique_ptr<PageParser> parser_;
  http::Client client_;
  bool keep_alive_;
};

}  // namespace

std::unique_ptr<Source> page_source(const Plan& plan, sys::Loop& loop,
                                    http::Client::SocketObserver observer) {
  return std::make_unique<PageSource>(plan, loop, std::move(observer));
}

}  // namespace ebbtide::sources
