#include "ebbtide/drain/counter.hpp"

#include "ebbtide/http/url.hpp"

namespace ebbtide::drain {
namespace {

/// A name that takes a lookup may be anywhere, so it is not local.
bool page_is_local(const Plan& plan) {
  if (!plan.http.unix_socket.empty()) return true;
  const auto url = http::parse_url(plan.url);
  const auto address = url ? http::known_address(*url, plan.http) : std::nullopt;
  return address && sys::is_local(*address);
}

}  // namespace

Counter::Counter(const Plan& plan, Scope scope, sys::Loop& loop, sys::Reaper& reaper,
                 OwnConnections& own)
    : plan_(plan), loop_(loop) {
  const bool has_ports = !plan.kernel.ports.empty();
  if (has_ports || scope.kind != Scope::Kind::none) kernel_.emplace(plan, scope, own);
  if (plan.source == SourceKind::program) {
    source_ = sources::program_source(plan, loop, reaper);
  } else if (plan.source != SourceKind::kernel) {
    source_ = sources::page_source(plan, loop, [&own](int socket) { own.add(socket); });
    kernel_may_stand_in_ = has_ports && page_is_local(plan);
  }
}

void Counter::observe(Detail detail, Callback done) {
  if (!source_) {
    turn_ = loop_.after(0s, [this, detail, done = std::move(done)] { done(from_kernel(detail)); });
    return;
  }
  asking_ = true;
  source_->ask([this, detail, done = std::move(done)](Reading reading) {
    asking_ = false;
    done(from_source(std::move(reading), detail));
  });
}

void Counter::cancel() {
  turn_ = {};
  if (std::exchange(asking_, false)) source_->cancel();
}

Observation Counter::from_kernel(Detail detail) {
  auto census = kernel_.value().take_census(detail);
  if (!census) return {.reading = Error{census.error()}};
  return {.reading = census->count,
          .peers = std::move(census->peers),
          .idle_unknown = census->idle_unknown};
}

Observation Counter::from_source(Reading reading, Detail detail) {
  if (!reading && kernel_may_stand_in_) {
    auto standing_in = from_kernel(detail);
    standing_in.page_problem = reading.error();
    if (standing_in.reading && kernel_->ports().ever_listened()) return standing_in;
  }
  Observation observation{.reading = std::move(reading), .source = plan_.source};
  if (kernel_ && detail == Detail::peers) observation.peers = from_kernel(detail).peers;
  return observation;
}

}  // namespace ebbtide::drain
