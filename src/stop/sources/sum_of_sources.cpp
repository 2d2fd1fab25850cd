#include "ebbtide/stop/sources/sum_of_sources.hpp"

#include <utility>

#include <fmt/format.h>

#include "ebbtide/base/core/text.hpp"
#include "ebbtide/stop/sources/page_parser.hpp"

namespace ebbtide::sources {

void SumOfSources::ask(Callback done) {
  done_ = std::move(done);
  sum_ = Count{0};
  answers_.clear();
  limit_ = loop_.after(plan_.probe_timeout, [this] { time_out(); });
  ask_next();
}

void SumOfSources::ask_next() {
  parts_.at(answers_.size())->ask([this](const Reading& reading) {
    add(reading);
    answers_.size() < parts_.size() ? ask_next() : finish();
  });
}

void SumOfSources::add(const Reading& reading) {
  const std::size_t index = answers_.size();
  const SourceSpec& source = plan_.sources.at(index);
  // Two runs of one program differ only in their arguments, which may be secret.
  const auto place = fmt::format("source {}, {}", index + 1, source.describe());
  sum_ = sum_of(sum_, reading ? reading : reading.failure().with_context(place));
  answers_.push_back(reading ? source.describe_answer(*reading, parts_[index]->present_value())
                             : "");
}

void SumOfSources::time_out() {
  parts_.at(answers_.size())->cancel();
  add(Error{fmt::format("no answer within the {} that all sources share; raise --probe-timeout",
                        format_duration(plan_.probe_timeout))});
  finish();
}

void SumOfSources::finish() {
  limit_ = {};
  std::exchange(done_, nullptr)(sum_);
}

void SumOfSources::cancel() {
  limit_ = {};
  for (const auto& part : parts_) part->cancel();
}

void SumOfSources::stay_disconnected() {
  cancel();
  for (const auto& part : parts_) part->stay_disconnected();
}

std::string SumOfSources::present_value() const { return join(answers_, ", and "); }

}  // namespace ebbtide::sources
