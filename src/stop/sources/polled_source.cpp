#include "ebbtide/stop/sources/polled_source.hpp"

#include <algorithm>

#include "ebbtide/base/core/text.hpp"

namespace ebbtide::sources {
namespace {

using Kind = Condition::Kind;

Reading read_number(const Result<std::string>& output, const std::string& program) {
  if (!output) return output.failure();
  const auto text = trim(without_bom(*output));
  if (text.empty())
    return Error{program + " printed nothing; to wait for that, give --until empty"};
  const auto count = parse_count(text);
  return count ? count : count.failure().with_context("the output of " + program);
}

}  // namespace

void PolledSource::ask(Callback done) {
  present_value_.clear();
  has_unmet_value_ = false;
  if (spec_.kind == SourceKind::program) {
    // A script may print through a child such as tee, and what has yet to come is not absent.
    const bool needs_all = std::ranges::any_of(spec_.until, &Condition::is_about_absence);
    const sys::ProgramOptions options{.timeout = plan_.probe_timeout,
                                      .capture = counts() ? 4096 : longest_text,
                                      .quote_errors = true,
                                      .reads_to_end = needs_all};
    program_.emplace(loop_, reaper_, spec_.program, options,
                     [this, done](const auto& output) { done(read_output(output)); });
    return;
  }
  auto request = http::status_request("GET", spec_.url, plan_.probe_timeout);
  request.keep_alive = keep_alive_;
  if (find_condition(Kind::http) == nullptr) {
    parser_ = make_parser();
    request.on_body = [this](std::string_view piece) { return parser_->feed(piece); };
  }
  client_.send(std::move(request), [this, done](const auto& reply) { done(read_reply(reply)); });
}

const Condition* PolledSource::find_condition(Kind kind) const {
  const auto found = std::ranges::find(spec_.until, kind, &Condition::kind);
  return found != spec_.until.end() ? &*found : nullptr;
}

std::unique_ptr<PageParser> PolledSource::make_parser() {
  ValueReader read = read_count;
  if (!counts()) read = [this](const Value& value) { return test(value); };
  if (spec_.kind == SourceKind::prometheus) return metrics_parser(spec_.metrics, read);
  if (spec_.kind == SourceKind::nginx) return stub_status_parser(read);
  if (spec_.kind == SourceKind::json) {
    const std::vector whole_page{FieldPath{.text = "."}};
    return json_parser(spec_.fields.empty() ? whole_page : spec_.fields, read);
  }
  if (counts() || !spec_.fields.empty()) return text_parser(spec_.fields, read);
  // `lacks:` asks the most of a page, which must be known to be whole.
  const auto* const lacks = find_condition(Kind::lacks);
  return whole_text_parser(lacks != nullptr ? *lacks : spec_.until.front(), read);
}

Reading PolledSource::test(const Value& value) {
  Reading reading = Count{0};
  for (const auto& condition : spec_.until) reading = sum_of(reading, test_value(condition, value));
  if (!has_unmet_value_) present_value_ = describe(value);
  has_unmet_value_ |= reading && *reading > 0;
  return reading;
}

Reading PolledSource::read_reply(const Result<http::Response>& reply) {
  const auto answered = http::check_reply(reply);
  if (const auto* const status = find_condition(Kind::http); reply && status != nullptr) {
    present_value_ = "HTTP " + std::to_string(reply->status);
    if (reply->status == status->number) return Count{0};
    // These say that the request is wrong, and nothing about the server's state.
    if (!reply->wants_credentials() && !reply->is_redirect()) return Count{1};
  }
  if (!answered) return answered.failure();
  auto sum = parser_->finish(reply->has_known_end ? PageEnd::stated : PageEnd::closed);
  parser_.reset();
  if (!sum || counts()) return sum;
  if (present_value_.empty()) present_value_ = describe({.shape = Value::Shape::list});
  return std::min<Count>(*sum, 1);
}

Reading PolledSource::read_output(const Result<std::string>& output) {
  if (counts()) return read_number(output, spec_.program.front());
  const auto code = program_->exit_code();
  if (!code) return output.failure();
  if (const auto* const status = find_condition(Kind::exit)) {
    present_value_ = "exit status " + std::to_string(*code);
    return Count{*code == status->number ? 0U : 1U};
  }
  const auto parser = make_parser();
  const auto fed = parser->feed(output ? std::string_view{*output} : program_->output_of_failure());
  auto reading = fed ? parser->finish(PageEnd::stated) : fed.failure();
  // A program may print its state and also fail because of it, as `systemctl is-active` does. But
  // what a failed program has not printed proves nothing.
  const bool is_found =
      reading && *reading == 0 && std::ranges::none_of(spec_.until, &Condition::is_about_absence);
  return output || is_found ? reading : output.failure();
}

void PolledSource::cancel() {
  client_.close();
  program_.reset();
}

void PolledSource::stay_disconnected() {
  keep_alive_ = false;
  cancel();
}

}  // namespace ebbtide::sources
