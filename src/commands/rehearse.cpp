#include "ebbtide/commands/rehearse.hpp"

#include <unistd.h>

#include "ebbtide/core/exit.hpp"
#include "ebbtide/core/text.hpp"
#include "ebbtide/rehearse/rehearsal.hpp"
#include "ebbtide/rehearse/render.hpp"
#include "ebbtide/report/live_view.hpp"
#include "ebbtide/sys/files.hpp"

namespace ebbtide::commands {
namespace {

std::string result_as_text(std::span<const rehearse::Run> runs,
                           std::span<const rehearse::Finding> findings,
                           const rehearse::Options& options) {
  if (::isatty(STDOUT_FILENO) == 0 || sys::variable("TERM") == "dumb") {
    return join(render_result(runs, findings, {.colour = false, .unicode = false}), "\n");
  }
  const auto screen = report::measure_screen(STDOUT_FILENO);
  return join(render_timeline(runs, 0s, options, screen), "\n") + "\n" +
         join(render_result(runs, findings, screen), "\n");
}

}  // namespace

int rehearse(const rehearse::Options& options, report::Log& log) {
  rehearse::Rehearsal rehearsal{options, log};
  if (options.compare) {
    rehearsal.perform(rehearse::Method::bare);
    rehearsal.perform(rehearse::Method::sleep);
  }
  rehearsal.perform(rehearse::Method::ebbtide);
  const auto runs = rehearsal.runs();
  const auto findings = advise(runs, options);
  report::print_result(options.json ? render_json(runs, findings)
                                    : result_as_text(runs, findings, options));
  return static_cast<int>(is_clean(runs.back()) ? ExitCode::ok : ExitCode::deadline);
}

}  // namespace ebbtide::commands
