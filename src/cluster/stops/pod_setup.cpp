#include "ebbtide/cluster/stops/pod_setup.hpp"

#include <algorithm>

#include "ebbtide/base/core/text.hpp"

namespace ebbtide::stops {
namespace {

// These keep a line short, whatever a pod's author has written.
constexpr std::size_t longest_text = 200;
constexpr std::size_t most_ports = 32;

void add_readiness_probe(const kube::Value& container, std::vector<PodPort>& ports) {
  const auto probe = container["readinessProbe"];
  if (!probe.exists()) return;
  kube::Value target;
  for (const auto* const kind : {"httpGet", "tcpSocket", "grpc"}) {
    if (probe[kind].exists()) target = probe[kind]["port"];
  }
  const auto name = target.text();
  const auto number = static_cast<Port>(target.integer().value_or(0));
  const auto period =
      std::clamp<std::int64_t>(probe["periodSeconds"].integer().value_or(10), 1, 86400);
  for (auto& port : ports) {
    if (port.probe_period || (name.empty() ? port.number != number : port.name != name)) continue;
    port.probe_period = period * 1s;
    return;
  }
  ports.push_back({number, name, period * 1s, container["name"].text()});
}

}  // namespace

bool PodPort::serves_metrics() const {
  return contains(name, "metrics") || contains(name, "prometheus") ||
         contains("-" + name + "-", "-prom-");
}

bool PodPort::serves_streams() const {
  return contains(name, "grpc") || contains(name, "websocket") || name == "ws" || name == "wss";
}

bool PodPort::serves_clients() const {
  return number != 0 && !serves_metrics() && !contains(name, "health") && !contains(name, "probe");
}

PodSetup read_setup(const kube::Value& pod) {
  PodSetup setup;
  std::vector<std::string> presets;
  // The policy honours each of its keys in both places.
  for (const char* const place : {"labels", "annotations"}) {
    for (const auto& [key, value] : pod["metadata"][place].members()) {
      if (key == "ebbtide/status") setup.status = value.text().substr(0, longest_text);
      if (key.starts_with("ebbtide/preset")) presets.push_back(to_lower(value.text()));
    }
  }
  setup.preset = join(presets, ",").substr(0, longest_text);
  for (const auto& container : pod["spec"]["containers"].items()) {
    for (const auto& port : container["ports"].items()) {
      if (setup.ports.size() >= most_ports) break;
      setup.ports.push_back({static_cast<Port>(port["containerPort"].integer().value_or(0)),
                             port["name"].text(), std::nullopt, container["name"].text()});
    }
    add_readiness_probe(container, setup.ports);
  }
  return setup;
}

}  // namespace ebbtide::stops
