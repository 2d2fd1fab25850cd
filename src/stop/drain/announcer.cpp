#include "ebbtide/stop/drain/announcer.hpp"

#include <utility>
#include <vector>

#include <fmt/format.h>

#include "ebbtide/base/core/text.hpp"
#include "ebbtide/stop/ready/mark_file.hpp"

namespace ebbtide::drain {

void Announcer::announce(Instant limit, std::function<void()> done) {
  if (const auto& path = context_.plan.mark_file; !path.empty()) {
    const auto mark = ready::create_mark(path);
    if (!mark) note_failure("--mark-file", mark.failure());
    made_mark_ = mark && *mark;
  }
  calls_.emplace(context_, CallSequence::Purpose::announce, limit, std::move(done));
}

void Announcer::abandon() {
  if (calls_) calls_->abandon();
}

std::string Announcer::withdraw() {
  if (!calls_) return "";
  const Plan& plan = context_.plan;
  std::vector<std::string> notes;
  if (made_mark_) {
    const auto removed = ready::remove_mark(plan.mark_file);
    notes.push_back(removed ? "removed " + plan.mark_file : removed.error());
  }
  if (!plan.notify_calls.empty()) {
    notes.push_back("not undone: " + join(texts_of(plan.notify_calls, &Call::describe), ", "));
  }
  if (plan.notify_signal != no_signal) notes.emplace_back("--notify-signal is not undone");
  return join(notes, "; ");
}

void Announcer::note_failure(std::string_view option, const Error& error) {
  failed_ = true;
  context_.log.warn("announce",
                    fmt::format("{} failed: {}; the drain goes on", option, error.message),
                    {{"option", option}, {"reason", error.message}});
}

}  // namespace ebbtide::drain
