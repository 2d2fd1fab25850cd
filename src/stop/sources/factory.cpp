#include "ebbtide/stop/sources/factory.hpp"

#include <utility>

#include "ebbtide/stop/sources/listener_source.hpp"
#include "ebbtide/stop/sources/polled_source.hpp"
#include "ebbtide/stop/sources/sum_of_sources.hpp"

namespace ebbtide::sources {

std::unique_ptr<Source> make_source(const Plan& plan, sys::Loop& loop, sys::Reaper& reaper,
                                    const http::Client::SocketObserver& observer) {
  std::vector<std::unique_ptr<Source>> parts;
  for (const auto& spec : plan.sources) {
    if (spec.kind == SourceKind::listener) {
      const auto port = static_cast<Port>(spec.until.front().number);
      parts.push_back(std::make_unique<ListenerSource>(loop, port));
    } else {
      parts.push_back(std::make_unique<PolledSource>(plan, spec, loop, reaper, observer));
    }
  }
  if (parts.size() == 1) return std::move(parts.front());
  return std::make_unique<SumOfSources>(plan, loop, std::move(parts));
}

}  // namespace ebbtide::sources
