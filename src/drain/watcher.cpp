#include "ebbtide/drain/watcher.hpp"

#include <fmt/format.h>

#include "ebbtide/core/text.hpp"
#include "ebbtide/report/peers.hpp"

namespace ebbtide::drain {

bool Watcher::Throttle::passes(const std::string& text) {
  if (text == last || sys::now() < quiet_until) return false;
  last = text;
  quiet_until = sys::now() + 1s;
  return true;
}

Watcher::Watcher(Context& context, traffic::Scope scope, bool live, Callback on_reading)
    : context_(context),
      live_(live),
      on_reading_(std::move(on_reading)),
      counter_(context.plan, scope, context.loop, context.reaper, context.own) {
  auto* const kernel = counter_.kernel();
  if (kernel == nullptr) return;
  // This is the one chance to learn the ports of a backend that is signalled at once.
  if (counter_.source() != nullptr) {
    (void)kernel->ports().refresh();
  } else if (const auto census = kernel->take_census(Detail::count)) {
    first_count_ = census->count;
  }
}

bool Watcher::backend_has_no_port() {
  const Plan& plan = context_.plan;
  const bool has_page_on_port = !plan.url.empty() && plan.http.unix_socket.empty();
  auto* const kernel = counter_.kernel();
  return !has_page_on_port && kernel != nullptr && kernel->ports().has_no_port();
}

void Watcher::begin_settling(bool watch_arrivals) {
  log_ports();
  if (watch_arrivals && counter_.kernel() != nullptr) {
    traffic_.emplace(context_.loop, *counter_.kernel()).watch_arrivals();
    // The program's own connections could not be told from arrivals.
    if (context_.plan.source == SourceKind::program) return;
  } else if (watch_arrivals) {
    context_.log.warn(
        "arrivals", "only a rising count shows arrivals here; give --port or a target to see all");
  }
  poll();
}

std::optional<Instant> Watcher::last_arrival() {
  return traffic_ ? traffic_->last_arrival() : last_rise_;
}

void Watcher::begin_counting() {
  log_ports();
  counting_ = true;
  if (traffic_) traffic_->ignore_arrivals();
  if (!traffic_ && counter_.source() == nullptr)
    traffic_.emplace(context_.loop, *counter_.kernel());
  poll();
}

void Watcher::let_go() {
  if (counter_.source() != nullptr) counter_.source()->stay_disconnected();
}

void Watcher::stop() {
  next_poll_ = {};
  counter_.cancel();
  traffic_.reset();
}

void Watcher::look_at_kernel() {
  if (counter_.kernel() == nullptr) return;
  auto census = counter_.kernel()->take_census(Detail::peers);
  if (!census) return;
  latest_.peers = std::move(census->peers);
  if (counter_.source() == nullptr) latest_.reading = census->count;
}

void Watcher::poll() {
  next_poll_ = {};
  if (traffic_) traffic_->after_closes(0, nullptr);
  counter_.cancel();
  counter_.observe(
      live_ ? Detail::peers : Detail::count,
      [this, begun = sys::now()](const auto& observation) { take(observation, begun); });
}

void Watcher::take(const Observation& observation, Instant begun) {
  const Plan& plan = context_.plan;
  const Reading& reading = observation.reading;
  const auto now = sys::now();
  if (reading && latest_.reading && *reading > *latest_.reading) last_rise_ = now;
  if (reading && !first_count_) first_count_ = *reading;
  latest_ = observation;
  log_ports();
  log_observation();

  // On a busy server a census is dear. While the kernel reports closes, few are needed.
  const bool follows_closes = counter_.source() == nullptr && traffic_ && traffic_->hears_closes();
  const auto rest = follows_closes ? std::min<Duration>((now - begun) * 60, 1s) : 0s;
  const auto due = begun + std::max(plan.interval, rest);
  next_poll_ = context_.loop.at(due, [this] { poll(); });
  if (counting_ && counter_.source() == nullptr && reading && *reading > plan.threshold) {
    // Count again as soon as enough have closed, though never without a pause.
    const auto rested = std::min(now + (now - begun) * 8, due);
    traffic_->after_closes(*reading - plan.threshold, [this, rested] {
      next_poll_ = context_.loop.at(rested, [this] { poll(); });
    });
  }
  on_reading_(reading);
}

void Watcher::log_ports() {
  if (counter_.kernel() == nullptr) return;
  const auto& known = counter_.kernel()->ports();
  const auto ports = known.ports();
  if (std::exchange(logged_ports_, ports) == ports) return;
  auto message =
      ports.empty() ? "the backend has no TCP port to watch" : "watching " + describe_ports(ports);
  if (known.guessed()) message += ", all that listen here, as /proc hides which are the backend's";
  const bool deserted = !ports.empty() && !known.ever_listened();
  if (deserted) message += ", where nothing listens";
  context_.log.write(deserted ? LogLevel::warn : LogLevel::info, "ports", message,
                     {{"ports", report::to_json(ports)}});
}

void Watcher::log_observation() {
  auto& log = context_.log;
  const Reading& reading = latest_.reading;
  const auto& problem = reading ? latest_.page_problem : reading.error();
  if (problem.empty()) {
    unknown_lines_.last.clear();
  } else if (unknown_lines_.passes(problem)) {
    log.warn("unknown",
             fmt::format("{} is unknown: {}; {}", context_.plan.describe_source(), problem,
                         reading ? "the kernel's count stands in" : "the wait goes on"),
             {{"reason", problem}});
  }
  if (!reading) {
    count_lines_.last.clear();
  } else if (const auto text = counted(*reading, "connection"); count_lines_.passes(text)) {
    log.write(live_ ? LogLevel::debug : LogLevel::info, "count", text, {{"count", *reading}});
  }
  if (latest_.idle_unknown && !std::exchange(warned_of_idle_, true)) {
    log.warn("idle", traffic::idle_needs_netlink);
  }
}

}  // namespace ebbtide::drain
