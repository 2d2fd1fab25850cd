#include "ebbtide/commands/local.hpp"
#include "ebbtide/core/escape.hpp"
#include "ebbtide/ready/mark_file.hpp"
#include "ebbtide/ready/readiness.hpp"

namespace ebbtide::commands {

int ready(const Settings& /*settings*/, const Plan& plan, report::Log& /*log*/) {
  const auto mark = ready::look_for_mark(plan.mark_file);
  // The server may test for the file too, and would take it for a drain.
  if (mark == ready::Mark::stale) (void)ready::remove_mark(plan.mark_file);
  if (mark == ready::Mark::current) {
    throw Fatal(ExitCode::failed, "not ready: draining, since " + plan.mark_file + " exists");
  }
  if (plan.ready_url.empty()) return 0;
  sys::Loop loop;
  ready::Readiness readiness{loop, plan, {}, {}};
  std::optional<Status> result;
  readiness.check([&](const Status& checked) { result = checked; });
  loop.run_until([&] { return result.has_value(); });
  or_fatal(*result, ExitCode::failed, "not ready: " + redact_url(plan.ready_url));
  return 0;
}

}  // namespace ebbtide::commands
