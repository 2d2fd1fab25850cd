#pragma once

#include "ebbtide/stop/traffic/sample.hpp"

namespace ebbtide::traffic {

using sys::SocketState;

/// One TCP connection, with counters that move as Linux moves them.
class Wire {
 public:
  explicit Wire(std::uint64_t id = 1) : id_(id) {}

  Wire& connect(Duration when) {
    received_ = sent_ = acked_ = when;
    return *this;
  }
  Wire& ask(Duration when, std::uint32_t bytes = 200) {
    counters_.bytes_in += bytes;
    received_ = acked_ = when;
    if (counters_.data_in++ == 0) ++counters_.bare_out;
    return *this;
  }
  Wire& answer(Duration when, std::uint32_t bytes = 200) {
    counters_.bytes_out += bytes;
    sent_ = acked_ = when;
    ++counters_.data_out;
    return *this;
  }
  Wire& server_acks() {
    ++counters_.bare_out;
    return *this;
  }
  Wire& client_closes() {
    ++counters_.bytes_in;
    return *this;
  }
  Wire& client_acks(Duration when) {
    acked_ = when;
    ++counters_.bare_in;
    return *this;
  }

  Flow at(Duration now, SocketState state = SocketState::established) const {
    auto counters = counters_;
    counters.since_sent = now - sent_;
    counters.since_received = now - received_;
    counters.since_acked = now - acked_;
    return {{.state = state, .id = id_, .local = {.port = 80}, .inode = id_, .counters = counters}};
  }

 private:
  std::uint64_t id_;
  sys::TcpCounters counters_{.bare_in = 2};
  Duration sent_ = -1min;
  Duration received_ = -1min;
  Duration acked_ = -1min;
};

/// It has been in use, and its last exchange left the two times tied.
inline Wire tied(std::uint32_t bytes = 200) {
  return Wire{}.ask(-9s, bytes).server_acks().answer(-8s).ask(-5s, bytes).answer(-5s);
}

}  // namespace ebbtide::traffic
