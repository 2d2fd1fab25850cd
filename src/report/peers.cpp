#include "ebbtide/report/peers.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "ebbtide/core/text.hpp"
#include "ebbtide/report/table.hpp"

namespace ebbtide::report {

std::string describe_left(Count count, std::span<const Peer> peers) {
  constexpr std::size_t most_named = 5;
  auto text = counted(count, "connection") + " left";
  if (peers.empty()) return text;
  std::set<Port> ports;
  std::vector<std::string> names;
  std::optional<Duration> idle = Duration::max();
  for (const auto& peer : peers) {
    ports.insert(peer.port);
    idle = std::min(idle, peer.idle);
    if (names.size() == most_named) names.emplace_back("and others");
    if (names.size() > most_named) continue;
    names.push_back(fmt::format("{} ({})", to_string(peer.address), peer.connections));
  }
  text += fmt::format(" on {} from {}", describe_ports(std::vector(ports.begin(), ports.end())),
                      join(names, ", "));
  if (idle < 1s) return text;
  return text + fmt::format(", all idle for over {}s; --ignore-idle would skip them", *idle / 1s);
}

std::vector<std::string> peer_table(std::span<const Peer> peers) {
  if (peers.empty()) return {};
  std::vector<Row> rows{{"PORT", "PEER", "CONNECTIONS", "IDLE"}};
  for (const auto& [port, address, connections, idle] : peers) {
    rows.push_back({std::to_string(port), to_string(address), std::to_string(connections),
                    idle ? format_elapsed(*idle) : "-"});
  }
  return align(rows);
}

Json to_json(std::span<const Peer> peers) {
  std::vector<Json> items;
  for (const auto& [port, address, connections, idle] : peers) {
    items.push_back(Json::object({{"port", port},
                                  {"peer", to_string(address)},
                                  {"connections", connections},
                                  {"idle_seconds", idle ? Json{to_seconds(*idle)} : Json{}}}));
  }
  return Json::array(items);
}

Json to_json(std::span<const Port> ports) { return Json::array({ports.begin(), ports.end()}); }

}  // namespace ebbtide::report
