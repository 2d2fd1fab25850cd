#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "ebbtide/rehearse/client.hpp"

namespace ebbtide::rehearse {

/// Sends evenly spaced requests from every kind of client to every URL, for as long as it lives.
/// The number of clients is bounded, so a slow server gets less than the full rate. The program
/// of --load-exec is one more client, which runs again whenever it has ended.
class Load {
 public:
  /// Is told of each request once that has ended.
  using Callback = std::function<void(ClientKind, Instant start, const Attempt&)>;

  Load(const Client::Context& context, Callback ended);
  Load(const Load&) = delete;
  Load& operator=(const Load&) = delete;

  /// From `when` on the balancer routes nothing here, and only pinned connections carry requests.
  void let_go_at(Instant when) { let_go_ = when; }

  /// Whether each kind of client has had a request to each URL end.
  bool is_warm() const;
  /// Whether the balancer has let go and no request is in flight.
  bool is_over() const;
  /// Names a URL that has only ever answered with 4xx. It is empty if there is none.
  std::string rejection() const;

 private:
  struct Slot {
    std::unique_ptr<Client> client;
    Instant start;
  };
  /// The clients of one kind that ask for one URL. They take turns.
  struct Group {
    ClientKind kind;
    std::string url;
    std::vector<Slot> slots;
    std::size_t next = 0;
    bool warm = false;
    std::optional<int> lowest_status;
  };

  void tick();
  void send_from(Group& group);
  void add_client(Group& group);

  const Client::Context& context_;
  Callback ended_;
  std::vector<Group> groups_;
  std::size_t ticks_ = 0;
  Instant due_ = sys::now();
  Instant let_go_ = Instant::max();
  sys::Ticket timer_;
};

}  // namespace ebbtide::rehearse
