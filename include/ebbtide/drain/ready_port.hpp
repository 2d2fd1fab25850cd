#pragma once

#include <list>

#include "ebbtide/drain/readiness.hpp"
#include "ebbtide/http/probe.hpp"

namespace ebbtide::drain {

/// Opens --ready-port. Throws Fatal if that fails.
sys::Fd open_ready_port(const Endpoint& endpoint);

/// Answers readiness probes: 200 while the backend is ready, and 503 before that and in a drain.
///
/// It faces the network from PID 1, so its connections, their bytes, their time and the work of
/// one turn of the loop are all bounded, and a flood of probes makes few checks of the backend.
class ReadyPort {
 public:
  ReadyPort(Context& context, sys::Fd listener, traffic::Scope scope);
  ReadyPort(const ReadyPort&) = delete;
  ReadyPort& operator=(const ReadyPort&) = delete;

  /// From now on the answer is 503.
  void begin_draining();

 private:
  struct Client {
    sys::Fd socket;
    std::string received;
    http::Probe probe = http::Probe::incomplete;
    sys::Ticket reader;
    sys::Ticket expiry;
  };
  using Place = std::list<Client>::iterator;

  void listen();
  void accept();
  void make_room();
  void read(Place client);
  void answer(Place client);
  void answer_all_waiting();

  Context& context_;
  sys::Fd listener_;
  Readiness readiness_;
  sys::Ticket acceptor_;
  std::list<Client> clients_;  ///< The oldest first.
  bool draining_ = false;
  bool checking_ = false;
  bool ready_ = false;
  Instant ready_is_fresh_until_;
};

}  // namespace ebbtide::drain
