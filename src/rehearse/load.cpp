#include "ebbtide/rehearse/load.hpp"

#include <algorithm>

namespace ebbtide::rehearse {

// A group soon has a few clients, and gains one whenever all are busy. A client takes up to three
// descriptors, so the total stays well within the usual limit of 1,024.
constexpr std::size_t fewest_in_group = 4;
constexpr std::size_t most_in_group = 16;
constexpr std::size_t most_clients = 192;

Load::Load(const LoadClient::Context& context, Run& run) : context_(context), run_(run) {
  const auto& options = context.options;
  if (!options.program.empty()) groups_.push_back({.kind = ClientKind::program, .warm = true});
  for (const auto& url : options.urls) {
    for (const auto kind : all_clients) {
      if (std::ranges::count(options.clients, kind) > 0) groups_.push_back({kind, url});
    }
  }
  tick();
}

bool Load::is_routed() const {
  return !context_.stopping || context_.loop.now() < context_.origin + context_.options.lag;
}

bool Load::is_warm() const { return std::ranges::all_of(groups_, &Group::warm); }

bool Load::is_over() const {
  return !is_routed() && std::ranges::none_of(groups_, [](const Group& group) {
    return std::ranges::any_of(group.clients, &LoadClient::is_busy);
  });
}

void Load::tick() {
  send_from(groups_[ticks_++ % groups_.size()]);
  // After a stall the missed requests are dropped, not sent in a burst.
  due_ = std::max(due_ + Duration{1s} / context_.options.rate, context_.loop.now());
  timer_ = context_.loop.at(due_, [this] { tick(); });
}

void Load::send_from(Group& group) {
  const bool routed = is_routed();
  if (!routed && group.kind != ClientKind::pinned) return;
  auto& clients = group.clients;
  const auto most = group.kind == ClientKind::program
                        ? 1
                        : std::min(most_in_group, most_clients / groups_.size());
  const bool needs_more =
      clients.size() < fewest_in_group || std::ranges::all_of(clients, &LoadClient::is_busy);
  if (routed && needs_more && clients.size() < most) {
    const auto record = [this, &group](const Request& request) {
      group.warm = true;
      run_.requests.push_back(request);
    };
    return clients.emplace_back(context_, group.kind, group.url, record).send();
  }
  for (std::size_t tried = 0; tried < clients.size(); ++tried) {
    auto& client = clients[group.next++ % clients.size()];
    if (client.is_busy()) continue;
    if (routed || client.is_connected()) client.send();
    return;
  }
}

}  // namespace ebbtide::rehearse
