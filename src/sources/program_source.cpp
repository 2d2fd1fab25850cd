#include <optional>

#include "ebbtide/core/text.hpp"
#include "ebbtide/sources/source.hpp"
#include "ebbtide/sys/program.hpp"

namespace ebbtide::sources {
namespace {

class ProgramSource : public Source {
 public:
  ProgramSource(const Plan& plan, sys::Loop& loop, sys::Reaper& reaper)
      : plan_(plan), loop_(loop), reaper_(reaper) {}

  void ask(Callback done) override {
    const sys::ProgramOptions options{
        .timeout = plan_.probe_timeout, .capture = 4096, .quote_errors = true};
    program_.emplace(loop_, reaper_, plan_.count_exec, options,
                     [this, done = std::move(done)](const auto& output) { done(read(output)); });
  }

  void cancel() override { program_.reset(); }

 private:
  Reading read(const Result<std::string>& output) const {
    if (!output) return output.failure();
    const auto& name = plan_.count_exec.front();
    const auto text = trim(without_bom(*output));
    if (text.empty()) return Error{name + " printed nothing"};
    auto count = parse_count(text);
    if (!count) return count.failure().with_context("the output of " + name);
    return count;
  }

  const Plan& plan_;
  sys::Loop& loop_;
  sys::Reaper& reaper_;
  std::optional<sys::Program> program_;
};

}  // namespace

std::unique_ptr<Source> program_source(const Plan& plan, sys::Loop& loop, sys::Reaper& reaper) {
  return std::make_unique<ProgramSource>(plan, loop, reaper);
}

}  // namespace ebbtide::sources
