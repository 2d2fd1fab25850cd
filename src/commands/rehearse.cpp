#include <unistd.h>

#include <fmt/format.h>

#include "ebbtide/base/core/exit.hpp"
#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/report/live_view.hpp"
#include "ebbtide/base/sys/files.hpp"
#include "ebbtide/commands/local.hpp"
#include "ebbtide/rehearse/container.hpp"
#include "ebbtide/rehearse/rehearsal.hpp"
#include "ebbtide/rehearse/render.hpp"

namespace ebbtide::commands {
namespace {

std::string result_as_text(std::span<const rehearse::Run> runs,
                           std::span<const report::Advice> advice,
                           const rehearse::RehearsalOptions& options) {
  if (::isatty(STDOUT_FILENO) == 0 || sys::variable("TERM") == "dumb") {
    return join(render_result(runs, advice, {.colour = false, .unicode = false}), "\n");
  }
  const auto screen = report::measure_screen(STDOUT_FILENO);
  return join(render_timeline(runs, 0s, options, screen), "\n") + "\n" +
         join(render_result(runs, advice, screen), "\n");
}

}  // namespace

int rehearse(rehearse::RehearsalOptions options, report::Log& log) {
  const auto isolation = options.as_pid_1 ? rehearse::can_make_pid_1() : Status{Done{}};
  if (!isolation) {
    options.as_pid_1 = false;
    // A target such as `--pid 1` or `--process nginx` would be some other process of this machine.
    if (options.as_hook && !options.plan.target.empty()) {
      throw Fatal(ExitCode::failed, fmt::format("{}, in which to look for {}; leave that out",
                                                isolation.error(), options.plan.target.describe()));
    }
  }
  const auto runs = perform(options, log);
  auto advice = advise(runs, options);
  if (!isolation && (options.as_hook || runs.size() > 1)) {
    advice.back().text +=
        fmt::format(" Whether the server ignores its signal as PID 1 could not be shown ({}).",
                    isolation.error());
  }
  report::print_result(options.json ? render_json(runs, advice, options)
                                    : result_as_text(runs, advice, options));
  return static_cast<int>(is_clean(runs.back()) ? ExitCode::ok : ExitCode::deadline);
}

}  // namespace ebbtide::commands
