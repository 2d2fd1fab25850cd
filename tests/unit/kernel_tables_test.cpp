#include "catch.hpp"
#include "ebbtide/sys/proc.hpp"
#include "ebbtide/sys/proc_net.hpp"
#include "ebbtide/sys/sock_diag.hpp"
#include "ebbtide/traffic/kernel.hpp"

namespace ebbtide::sys {
namespace {

TEST_CASE("a process may have any name") {
  const auto process =
      parse_stat("7 (a) Z 9 (\n) S 1 6 6 0 -1 4 0 0 0 0 0 0 0 0 20 0 1 0 1234 5 6\n");
  REQUIRE(process);
  CHECK(process->name == "a) Z 9 (\n");
  CHECK(std::tuple{process->state, process->parent, process->group, process->start} ==
        std::tuple{'S', 1, 6, 1234U});
  CHECK_FALSE(parse_stat("7 (a) S 1"));
  CHECK_FALSE(parse_stat(") 7 ("));
}

TEST_CASE("a table with a cycle has an end") {
  const ProcessTable table{{.pid = 2, .parent = 3}, {.pid = 3, .parent = 2}};
  CHECK(descendants_of(table, 2).size() == 2);
}

TEST_CASE("a client is the same in tcp and in tcp6") {
  const auto v4 =
      parse_socket_row(" 0: 0100007F:1F90 0700000A:C000 08 0000000A:00000002 00:0 0 0 0 99 1");
  const auto v6 = parse_socket_row(
      " 0: 0000000000000000FFFF00000100007F:1F90 0000000000000000FFFF00000700000A:C000 01 0:0 00:0 "
      "0 0 0 0");
  REQUIRE((v4 && v6));
  CHECK(to_string(v4->remote.address) == "10.0.0.7");
  CHECK(v4->remote == v6->remote);
  CHECK(std::tuple{v4->local.port, v4->unacknowledged, v4->unread, v4->inode} ==
        std::tuple{8080, 10U, 2U, 99U});
  CHECK(v4->state == TcpState::close_wait);
  CHECK_FALSE(parse_socket_row("  sl  local_address rem_address   st tx_queue rx_queue"));
}

TEST_CASE("PassiveOpens is found by its name") {
  CHECK(parse_passive_opens("Ip: A\nIp: 1\nTcp: MaxConn PassiveOpens B\nTcp: -1 42 7\n") == 42U);
  CHECK_FALSE(parse_passive_opens("Tcp: PassiveOpens\n"));
}

TEST_CASE("a netlink message with an impossible length fails the listing") {
  for (const char length : {'\0', '\x0f', '\x10', '\x7f'}) {
    std::string message(16, '\0');
    message[0] = length;
    CHECK(parse_diag(message, [](const Socket&) { FAIL("it has no socket"); }) ==
          DiagProgress::failed);
  }
}

TEST_CASE("a closed connection is in use only while its client lacks data") {
  CHECK(traffic::is_in_use({.state = TcpState::fin_wait1, .unacknowledged = 2}));
  CHECK_FALSE(traffic::is_in_use({.state = TcpState::fin_wait1, .unacknowledged = 1}));
  CHECK_FALSE(traffic::is_in_use({.state = TcpState::fin_wait2}));
}

TEST_CASE("a client that waits for its answer is not idle") {
  CHECK(traffic::idle_time({.activity = Activity{5s, 6s, true, true}}) == 5s);
  CHECK(traffic::idle_time({.activity = Activity{5s, 5s, false, false}}) == 5s);
  CHECK(traffic::idle_time({.activity = Activity{6s, 5s, true, true}}) == 0s);
  CHECK(traffic::idle_time({.activity = Activity{5s, 5s, false, true}}) == 0s);
  CHECK(traffic::idle_time({.unacknowledged = 9, .activity = Activity{5s, 6s, true, true}}) == 0s);
  CHECK_FALSE(traffic::idle_time({}));
}

}  // namespace
}  // namespace ebbtide::sys
