#include "ebbtide/commands/local.hpp"
#include "ebbtide/core/escape.hpp"
#include "ebbtide/drain/mark_file.hpp"
#include "ebbtide/drain/readiness.hpp"

namespace ebbtide::commands {

int ready(const Plan& plan, report::Log& log) {
  if (!plan.mark_file.empty() && drain::is_marked(plan.mark_file)) {
    throw Fatal(ExitCode::failed, "not ready: draining, since " + plan.mark_file + " exists");
  }
  if (plan.ready_url.empty()) return 0;
  drain::Context context{plan, log};
  drain::Readiness readiness{context, {}};
  std::optional<std::string> problem;
  readiness.check([&](const std::string& found) { problem = found; });
  context.loop.run_until([&] { return problem.has_value(); });
  if (problem->empty()) return 0;
  throw Fatal(ExitCode::failed, "not ready: " + redact_url(plan.ready_url) + ": " + *problem);
}

}  // namespace ebbtide::commands
