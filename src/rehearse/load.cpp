#include "ebbtide/rehearse/load.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "ebbtide/core/escape.hpp"

namespace ebbtide::rehearse {
namespace {

// A group starts with a few clients, and gains one whenever all are busy. A client takes up to
// three descriptors, so the total stays well within the usual limit of 1,024.
constexpr std::size_t fewest_in_group = 4;
constexpr std::size_t most_in_group = 16;
constexpr std::size_t most_clients = 192;

}  // namespace

Load::Load(const Client::Context& context, Callback ended)
    : context_(context), ended_(std::move(ended)) {
  const auto& options = context.options;
  for (const auto& url : options.urls) {
    for (const auto kind : all_clients) {
      if (std::ranges::count(options.clients, kind) > 0) groups_.push_back({kind, url});
    }
  }
  if (!options.program.empty()) groups_.push_back({.kind = ClientKind::program, .warm = true});
  for (auto& group : groups_) {
    const std::size_t clients = group.kind == ClientKind::program ? 1 : fewest_in_group;
    while (group.slots.size() < clients) add_client(group);
  }
  tick();
}

bool Load::is_warm() const { return std::ranges::all_of(groups_, &Group::warm); }

bool Load::is_over() const {
  const auto is_busy = [](const Slot& slot) { return slot.client->is_busy(); };
  return sys::now() >= let_go_ && std::ranges::none_of(groups_, [&](const Group& group) {
           return std::ranges::any_of(group.slots, is_busy);
         });
}

std::string Load::rejection() const {
  for (const auto& group : groups_) {
    if (const int status = group.lowest_status.value_or(0); status / 100 == 4) {
      return fmt::format("{} only ever answered with HTTP {}", redact_url(group.url), status);
    }
  }
  return "";
}

void Load::tick() {
  send_from(groups_[ticks_++ % groups_.size()]);
  // After a stall the missed requests are dropped, not sent in a burst.
  due_ = std::max(due_ + Duration{1s} / context_.options.rate, sys::now());
  timer_ = context_.loop.at(due_, [this] { tick(); });
}

void Load::send_from(Group& group) {
  const bool routed = sys::now() < let_go_;
  if (!routed && group.kind != ClientKind::pinned) return;
  auto& slots = group.slots;
  const auto take_turn = [&](Slot& slot) {
    if (!routed && !slot.client->is_connected()) return;
    slot.start = sys::now();
    slot.client->send();
  };
  for (std::size_t tried = 0; tried < slots.size(); ++tried) {
    auto& slot = slots[group.next++ % slots.size()];
    if (!slot.client->is_busy()) return take_turn(slot);
  }
  if (routed && group.kind != ClientKind::program &&
      slots.size() < std::min(most_in_group, most_clients / groups_.size())) {
    add_client(group);
    take_turn(slots.back());
  }
}

void Load::add_client(Group& group) {
  const auto ended = [this, &group, index = group.slots.size()](const Attempt& attempt) {
    if (!attempt.sent) return;
    group.warm = true;
    if (attempt.status != 0) {
      group.lowest_status = std::min(attempt.status, group.lowest_status.value_or(attempt.status));
    }
    ended_(group.kind, group.slots[index].start, attempt);
  };
  group.slots.emplace_back().client =
      std::make_unique<Client>(context_, group.kind, group.url, ended);
}

}  // namespace ebbtide::rehearse
