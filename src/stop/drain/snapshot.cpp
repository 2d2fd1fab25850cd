#include "ebbtide/stop/drain/snapshot.hpp"

#include <optional>

#include "ebbtide/stop/drain/decisions.hpp"
#include "ebbtide/stop/engine/tuning.hpp"
#include "ebbtide/stop/traffic/tracker.hpp"

namespace ebbtide::drain {
namespace {

void ask_source(const Context& context, sys::Scope scope, Snapshot& snapshot) {
  std::optional<Reading> answer;
  const auto source = context.surroundings.make_source(scope);
  source->ask([&](const Reading& reading) { answer = reading; });
  context.loop.run_until([&] { return answer.has_value(); });
  snapshot.reading = *answer;
  if (*answer) snapshot.present_value = source->present_value();
}

/// Lists again while the owner of a port is in doubt, or while a zero may have missed a client.
void list_until_sure(traffic::Sampler& sampler, traffic::Tracker& tracker) {
  constexpr int most_listings = 12;
  for (int listings = 0; listings < most_listings; ++listings) {
    while (!tracker.take(sampler.list(sys::Budget{tuning::work_per_turn}))) {
    }
    const bool is_sure = !sampler.is_searching() && !sampler.is_outdated();
    while (sampler.is_searching()) {
      sys::Budget budget{tuning::work_per_turn};
      sampler.search(budget);
    }
    const auto& count = tracker.report().count;
    if (!count || (is_sure && (count->awaited > 0 || count->margin == 0))) return;
  }
}

}  // namespace

Snapshot take_snapshot(const Context& context, sys::Scope scope) {
  const Plan& plan = context.plan;
  Snapshot snapshot{.source = plan.source};
  if (plan.source != SourceKind::kernel) ask_source(context, scope, snapshot);
  if (!names_sockets(plan, scope)) return snapshot;

  const auto sampler = context.surroundings.make_sampler(scope, context.loop.now());
  traffic::Tracker tracker{{plan.wait_for, plan.kernel.ignore_idle, Duration::max(), plan.clients}};
  list_until_sure(*sampler, tracker);
  snapshot.ports = sampler->sockets().ports();
  snapshot.peers = tracker.peers();

  const auto& count = tracker.report().count;
  if (plan.source != SourceKind::kernel) {
    if (snapshot.reading || !count) return snapshot;
    const SourceFailure failure{.kind = snapshot.reading.failure().kind,
                                .is_local_page = context.surroundings.is_page_local()};
    if (!kernel_stands_in(plan, failure, sampler->sockets())) return snapshot;
    snapshot.page_problem = snapshot.reading.error();
    snapshot.source = SourceKind::kernel;
  }
  snapshot.reading = count ? Reading{count->awaited} : count.failure();
  snapshot.idle_unknown =
      plan.kernel.ignore_idle && tracker.report().visibility == Visibility::totals_only;
  return snapshot;
}

}  // namespace ebbtide::drain
