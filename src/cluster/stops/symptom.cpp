#include "ebbtide/cluster/stops/symptom.hpp"

#include <algorithm>

namespace ebbtide::stops {
namespace {

/// Whether ebbtide held back the signal for connections that the server then closed by itself.
bool was_held_for_streams(const Stop& stop, const Demand& demand) {
  const auto& message = stop.message.value();
  if (stop.exit_code != 0 || message.verdict == PodEnding::lost) return false;
  if (demand.outlasted_sleep && !demand.kept_caller) return false;
  if (message.outcome == "deadline" && !message.observed) return true;
  return demand.kept_caller && std::ranges::any_of(stop.setup.ports, [&](const PodPort& port) {
           return port.number == demand.kept_caller->port && port.serves_streams();
         });
}

/// Whether a container that has a port for clients has no sleep, whatever its neighbours have.
bool has_a_server_without_sleep(const Stop& stop) {
  return std::ranges::any_of(stop.setup.ports, [&](const PodPort& port) {
    const auto server = std::ranges::find(stop.containers, port.container, &ContainerTimes::name);
    return port.serves_clients() && server != stop.containers.end() && server->sleep == 0s;
  });
}

Symptom blame_late_traffic(const Stop& stop) {
  if (stop.siblings == 0U) return Symptom::only_replica;
  return stop.is_replaced_after_exit() ? Symptom::replaced_after_exit : Symptom::late_balancer;
}

}  // namespace

bool looks_like_a_worker(const Stop& stop, const Demand& demand) {
  const auto& ports = stop.setup.ports;
  return demand.last_call.value_or(0s) == 0s &&
         std::ranges::any_of(ports, &PodPort::serves_metrics) &&
         std::ranges::none_of(ports, &PodPort::serves_clients);
}

Symptom diagnose(const Stop& stop, const Demand& demand) {
  if (stop.result == PodEnding::killed) {
    const bool signalled = stop.message && !stop.message->signal.empty();
    return signalled ? Symptom::out_of_time : Symptom::killed_unsignalled;
  }
  const auto otherwise = stop.result == PodEnding::error ? Symptom::bad_exit : Symptom::none;
  if (!stop.message) return otherwise;
  const auto& message = *stop.message;
  const bool lost = message.verdict == PodEnding::lost;
  if (message.has_doubt("backend_overdue")) return Symptom::out_of_time;

  if (message.observed && message.sleep == 0s) {
    // Such a server is usually gone before any traffic can be measured.
    const bool may_serve = demand.last_call != 0s || demand.cut_off ||
                           std::ranges::any_of(stop.setup.ports, &PodPort::serves_clients);
    if (lost) return Symptom::unprotected;
    if (may_serve && !looks_like_a_worker(stop, demand)) {
      // Protection gives no sleep to a pod that is replaced only after it has gone.
      return stop.is_replaced_after_exit() ? blame_late_traffic(stop) : Symptom::unprotected;
    }
  }
  const bool server_left_first = message.sleep > 0s && has_a_server_without_sleep(stop);
  if (server_left_first && message.observed && !stop.is_replaced_after_exit()) {
    return Symptom::unprotected;
  }
  if (!stop.dismisses_clients() && was_held_for_streams(stop, demand))
    return Symptom::held_for_streams;
  if (demand.outlasted_sleep && (message.sleep > 0s || stop.is_replaced_after_exit())) {
    if (!demand.kept_caller) return blame_late_traffic(stop);
    if (!stop.dismisses_clients()) return Symptom::kept_caller;
  }
  if (lost && message.observed) return Symptom::unprotected;
  if (lost) return message.outcome == "deadline" ? Symptom::out_of_time : Symptom::cut_by_server;
  const bool is_unseen =
      server_left_first || message.has_doubt("traffic_unseen") || !demand.last_call;
  if (message.sleep > 0s && is_unseen) return Symptom::traffic_unseen;
  // The stop could not know that its late caller was a probe.
  const bool is_explained =
      message.doubts.size() == 1 && message.has_doubt("still_arriving") && !demand.cut_off;
  return message.verdict == PodEnding::unsure && !is_explained ? Symptom::other_doubt : otherwise;
}

}  // namespace ebbtide::stops
