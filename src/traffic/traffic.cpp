#include "ebbtide/traffic/traffic.hpp"

#include <utility>

#include "ebbtide/sys/sock_diag.hpp"

namespace ebbtide::traffic {
namespace {

/// The most by which an arrival is dated late.
constexpr Duration look_period = 60ms;

/// FNV-1a, of what tells one of the backend's connections from the others.
std::uint64_t fingerprint(const sys::Socket& socket) {
  std::uint64_t hash = 0xcbf29ce484222325;
  const auto mix = [&](std::uint64_t part) { hash = (hash ^ part) * 0x100000001b3; };
  for (const auto byte : socket.remote.address.bytes) mix(byte);
  mix(socket.remote.port);
  mix(socket.local.port);
  return hash;
}

}  // namespace

Traffic::Traffic(sys::Loop& loop, Kernel& kernel)
    : loop_(loop), kernel_(kernel), subscription_(kernel.ports().network().subscribe()) {
  if (subscription_) listen();
}

void Traffic::watch_arrivals() {
  watching_ = true;
  kernel_.observer = [this](const sys::Socket& socket) {
    if (shown_.insert(fingerprint(socket)).second) last_arrival_ = kernel_.last_census();
  };
  look();
  last_arrival_.reset();
  look_regularly();
}

void Traffic::ignore_arrivals() {
  watching_ = false;
  kernel_.observer = nullptr;
  looker_ = {};
  shown_.clear();
}

std::optional<Instant> Traffic::last_arrival() {
  if (watching_) look();
  return last_arrival_;
}

void Traffic::after_closes(Count closes, sys::Loop::Callback callback) {
  closes_awaited_ = closes;
  closed_ = std::move(callback);
}

void Traffic::listen() {
  reader_ = loop_.watch(subscription_.get(), POLLIN, [this](short) { on_readable(); });
}

void Traffic::on_readable() {
  read_closes();
  // Waking for each close of a busy server is dear, and of no use until the end is near.
  constexpr Count near_the_end = 16;
  if (!closed_ || closes_awaited_ > near_the_end) {
    reader_ = loop_.after(closed_ ? 4ms : 10ms, [this] { listen(); });
  }
  if (closed_ && closes_awaited_ == 0) std::exchange(closed_, nullptr)();
}

void Traffic::read_closes() {
  bool arrived = false;
  const bool whole = sys::read_closes(subscription_, [&](const sys::Socket& socket) {
    if (!kernel_.is_client(socket)) return;
    if (closes_awaited_ > 0) --closes_awaited_;
    arrived |= watching_ && shown_.erase(fingerprint(socket)) == 0;
  });
  if (!whole) closes_awaited_ = 0;
  if (arrived || !whole) last_arrival_ = sys::now();
}

void Traffic::look() {
  bool arrived = !kernel_.take_census(Detail::count);
  if (subscription_) {
    read_closes();
  } else if (const auto total = kernel_.ports().network().passive_opens()) {
    const auto others = static_cast<std::int64_t>(*total - kernel_.own().accepted());
    arrived |= others > accepted_;
    accepted_ = std::max(others, accepted_.value_or(others));
  } else {
    arrived = true;
  }
  if (arrived) last_arrival_ = sys::now();
}

void Traffic::look_regularly() {
  // A census is dear, and tells nothing new while the closes alone show arrivals.
  const auto known_until = [this] {
    return std::max(kernel_.last_census(), last_arrival_.value_or(Instant{}));
  };
  const Instant due = subscription_ ? known_until() + look_period : sys::now() + look_period;
  looker_ = loop_.at(due, [this, known_until] {
    if (!subscription_ || sys::now() >= known_until() + look_period) look();
    look_regularly();
  });
}

}  // namespace ebbtide::traffic
