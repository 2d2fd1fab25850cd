#pragma once

#include <deque>

#include "ebbtide/rehearse/client.hpp"

namespace ebbtide::rehearse {

/// Sends evenly spaced requests from every kind of client to every URL, for as long as it lives.
/// The number of clients is bounded, so a slow server gets less than the full rate. The program
/// of --load-exec is one more client, which runs again whenever it has ended.
class Load {
 public:
  /// Adds each request to `run` once it has ended.
  Load(const LoadClient::Context& context, Run& run);

  /// Whether each kind of client has had a request to each URL end.
  bool is_warm() const;
  /// Whether the balancer has let go and no request is in flight.
  bool is_over() const;

 private:
  /// The clients of one kind that ask for one URL. They take turns.
  struct Group {
    ClientKind kind;
    std::string_view url;
    std::deque<LoadClient> clients;
    std::size_t next = 0;
    bool warm = false;
  };

  bool is_routed() const;
  void tick();
  void send_from(Group& group);

  const LoadClient::Context& context_;
  Run& run_;
  std::deque<Group> groups_;
  std::size_t ticks_ = 0;
  Instant due_ = context_.loop.now();
  sys::Ticket timer_;
};

}  // namespace ebbtide::rehearse
