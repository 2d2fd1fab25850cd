#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "ebbtide/rehearse/client.hpp"

namespace ebbtide::rehearse {

/// Sends evenly spaced requests from every kind of client to every URL, for as long as it lives.
/// The number of clients is bounded, so a slow server gets less than the full rate.
class Load {
 public:
  /// Is told of each request once that has ended.
  using Callback = std::function<void(ClientKind, Instant start, std::optional<Cause> failure)>;

  Load(sys::Loop& loop, const Options& options, const HttpOptions& http, Callback ended);
  Load(const Load&) = delete;
  Load& operator=(const Load&) = delete;

  /// From `when` on the balancer routes nothing here, and only pinned connections carry requests.
  void let_go_at(Instant when) { let_go_ = when; }

  /// Whether each kind of client has had a request to each URL end.
  bool is_warm() const;
  /// Whether the balancer has let go and no request is in flight.
  bool is_over() const;

 private:
  struct Slot {
    std::unique_ptr<Client> client;
    Instant start;
  };
  /// The clients of one kind that ask for one URL. They take turns.
  struct Group {
    ClientKind kind;
    const std::string* url;
    std::vector<Slot> slots;
    std::size_t next = 0;
    bool warm = false;
  };

  void tick();
  void send_from(Group& group);
  void add_client(Group& group);

  sys::Loop& loop_;
  const Options& options_;
  const HttpOptions& http_;
  Callback ended_;
  std::vector<Group> groups_;
  std::size_t ticks_ = 0;
  Instant due_ = sys::now();
  Instant let_go_ = Instant::max();
  sys::Ticket timer_;
};

}  // namespace ebbtide::rehearse
