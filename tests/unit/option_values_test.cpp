// The values that options take: durations, signals, command lines, addresses and URLs.

#include "catch.hpp"
#include "ebbtide/base/core/address.hpp"
#include "ebbtide/base/core/signal.hpp"
#include "ebbtide/base/core/time.hpp"
#include "ebbtide/base/core/words.hpp"
#include "ebbtide/base/http/url.hpp"
#include "results.hpp"

using namespace ebbtide;

namespace {

Address address(std::string_view text) { return parse_address(text).value(); }

bool in_range(std::string_view range, std::string_view text) {
  return value_of(parse_cidr(range)).contains(address(text));
}

}  // namespace

TEST_CASE("a duration has units, or is a number of seconds") {
  CHECK(value_of(parse_duration("250ms")) == 250ms);
  CHECK(value_of(parse_duration("1m30s")) == 90s);
  CHECK(value_of(parse_duration("2h500us")) == 2h + 500us);
  CHECK(value_of(parse_duration(" 20\n")) == 20s);
  CHECK(value_of(parse_duration("0")) == 0s);
}

TEST_CASE("a fraction of a duration is exact") {
  CHECK(value_of(parse_duration("0.1s")) == 100ms);
  CHECK(value_of(parse_duration(".5")) == 500ms);
  CHECK(value_of(parse_duration("1.5m")) == 90s);
  CHECK(value_of(parse_duration("1.0000000019999999999999999999s")) == 1s + 1ns);
}

TEST_CASE("what is not a duration is refused with examples") {
  for (const char* text : {"", "s", ".", "1m30", "1.2.3s", "5d", "1e3", "+1s", "1 s", "inf"}) {
    CAPTURE(text);
    CHECK(fails_with(parse_duration(text), "1m30s"));
  }
  CHECK(fails_with(parse_duration("-1s"), "negative"));
}

TEST_CASE("a duration is at most a year, and never wraps round") {
  CHECK(value_of(parse_duration("8760h")) == 8760h);
  CHECK(fails_with(parse_duration("8760h1us"), "too long"));
  CHECK(fails_with(parse_duration("18446744073709551617"), "too long"));
  CHECK(fails_with(parse_duration(std::string(400, '9') + "h"), "too long"));
}

TEST_CASE("a duration is printed as a user would write it") {
  for (const char* text : {"0s", "500us", "250ms", "1.5s", "20s", "1m", "1m30s", "2h0.25s"}) {
    CHECK(format_duration(value_of(parse_duration(text))) == text);
  }
}

TEST_CASE("a measurement is rounded to a tenth of a second") {
  CHECK(format_elapsed(49ms) == "0.0s");
  CHECK(format_elapsed(19950ms) == "20.0s");
  CHECK(to_seconds(1234567us) == 1.234);
}

TEST_CASE("a signal has a name, in any case and with or without SIG, or a number") {
  for (const char* text : {"TERM", "SIGTERM", "term", "SigTerm", "15", " TERM\n"}) {
    CAPTURE(text);
    CHECK(value_of(parse_signal(text)) == SIGTERM);
  }
  CHECK(value_of(parse_signal("IOT")) == SIGABRT);
  CHECK(value_of(parse_signal("none")) == no_signal);
}

TEST_CASE("real-time signals are numbered as container runtimes number them") {
  CHECK(value_of(parse_signal("RTMIN")) == 34);
  CHECK(value_of(parse_signal("SIGRTMIN+3")) == 37);
  CHECK(value_of(parse_signal("RTMAX-30")) == 34);
  CHECK(value_of(parse_signal("RTMAX")) == 64);
  for (const char* text : {"RTMIN+31", "RTMAX-31", "RTMIN-1", "RTMAX+1", "RTMIN+", "RTMIN+259"}) {
    CAPTURE(text);
    CHECK(fails_with(parse_signal(text), "no signal is called"));
  }
}

TEST_CASE("every signal's name reads back as that signal") {
  for (Signal signal = no_signal; signal <= last_signal; ++signal) {
    CHECK(value_of(parse_signal(signal_name(signal))) == signal);
  }
  CHECK(signal_name(SIGABRT) == "ABRT");
  CHECK(signal_name(37) == "RTMIN+3");
}

TEST_CASE("a wrong signal is refused with the remedy") {
  CHECK(fails_with(parse_signal("QIUT"), "no signal is called QIUT (did you mean QUIT?)"));
  CHECK(fails_with(parse_signal("graceful"), "such as TERM"));
  CHECK(fails_with(parse_signal("65"), "from 1 to 64"));
  CHECK(fails_with(parse_signal("-9"), "from 1 to 64"));
  CHECK(fails_with(parse_signal(""), "missing"));
}

TEST_CASE("a command line is split by a shell's quoting rules") {
  CHECK(value_of(split_words(" a\tb\nc ")) == CommandLine{"a", "b", "c"});
  CHECK(value_of(split_words(R"(a 'b  c' "d  e" f\ g)")) ==
        CommandLine{"a", "b  c", "d  e", "f g"});
  CHECK(value_of(split_words(R"(a'b'"c" '' "")")) == CommandLine{"abc", "", ""});
  CHECK(value_of(split_words(R"('a\' "b\"\\\n" "'")")) == CommandLine{"a\\", "b\"\\\\n", "'"});
}

TEST_CASE("nothing in a command line is expanded") {
  CHECK(value_of(split_words("a $HOME *;b a|`c` #d")) ==
        CommandLine{"a", "$HOME", "*;b", "a|`c`", "#d"});
}

TEST_CASE("a line that was written for a shell is refused, unless its operators are quoted") {
  for (const auto* const line :
       {"a && b", "a || b", "a | b", "a > f", "a >>f", "a 2>&1", "a < f", "a; b", "a ; b"}) {
    CAPTURE(line);
    CHECK(fails_with(split_words(line), "use sh -c"));
  }
  CHECK(value_of(split_words(R"(a '&&' \> "b;" \; u?x=1&y=2 ;)")) ==
        CommandLine{"a", "&&", ">", "b;", ";", "u?x=1&y=2", ";"});
}

TEST_CASE("an unfinished command line is refused") {
  CHECK(fails_with(split_words("a 'b"), "close it with '"));
  CHECK(fails_with(split_words("a \"b\\\""), "close it with \""));
  CHECK(fails_with(split_words("a\\"), "backslash"));
  CHECK(fails_with(split_words("  "), "no program"));
  CHECK(fails_with(split_words("'' a"), "no program"));
}

TEST_CASE("an IPv4 client is the same on a dual-stack socket") {
  CHECK(address("::ffff:10.0.0.1") == address("10.0.0.1"));
  CHECK(to_string(address("::ffff:10.0.0.1")) == "10.0.0.1");
  CHECK(to_string(address("[fd00:0::1]")) == "fd00::1");
}

TEST_CASE("wildcard and loopback addresses are known in both families") {
  CHECK(address("0.0.0.0").is_any());
  CHECK(address("::").is_any());
  CHECK_FALSE(address("::1").is_any());
  CHECK(address("127.8.9.10").is_loopback());
  CHECK(address("::1").is_loopback());
  CHECK_FALSE(address("::7f00:1").is_loopback());
  CHECK_FALSE(address("128.0.0.1").is_loopback());
}

TEST_CASE("a port is a number from 1 to 65535") {
  CHECK(value_of(parse_port("65535")) == 65535);
  for (const char* text : {"", "0", "65536", "65616", "-1", "http", "80x", "0x50"}) {
    CAPTURE(text);
    CHECK(fails_with(parse_port(text), "from 1 to 65535"));
  }
  CHECK(describe_ports({}) == "no port");
  CHECK(describe_ports(std::vector<Port>{80}) == "port 80");
  CHECK(describe_ports(std::vector<Port>{80, 443}) == "ports 80, 443");
}

TEST_CASE("an endpoint is a port with an optional address") {
  CHECK(value_of(parse_endpoint("8081")) == Endpoint{{}, 8081});
  CHECK(value_of(parse_endpoint(":8081")) == Endpoint{{}, 8081});
  CHECK(value_of(parse_endpoint("127.0.0.1:8081")) == Endpoint{address("127.0.0.1"), 8081});
  CHECK(value_of(parse_endpoint("[::1]:8081")) == Endpoint{address("::1"), 8081});
  CHECK(fails_with(parse_endpoint("localhost:8081"), "not an IP address"));
  CHECK(fails_with(parse_endpoint("127.0.0.1"), "not a port"));
}

TEST_CASE("a range holds exactly the addresses with its prefix") {
  CHECK(in_range("172.16.0.0/12", "172.31.255.255"));
  CHECK_FALSE(in_range("172.16.0.0/12", "172.32.0.0"));
  CHECK(in_range("10.0.0.1", "10.0.0.1"));
  CHECK_FALSE(in_range("10.0.0.1", "10.0.0.0"));
  CHECK(in_range("fc00::/7", "fd12::1"));
  CHECK_FALSE(in_range("fc00::/7", "fe00::"));
  CHECK(in_range("0.0.0.0/0", "192.0.2.1"));
  CHECK_FALSE(in_range("0.0.0.0/0", "fd00::1"));
  for (const char* text : {"", "10.0.0.0/33", "::/129", "10.0.0.0/", "10.0/8", "10.0.0.0/-1"}) {
    CAPTURE(text);
    CHECK(fails_with(parse_cidr(text), "not an address range"));
  }
}

TEST_CASE("a URL gives its scheme, host and port") {
  const auto url = value_of(http::parse_url("HTTPS://me:pw@[::1]/status?x=1"));
  CHECK(url.scheme == "https");
  CHECK(url.host == "[::1]");
  CHECK(url.port == 443);
  CHECK(value_of(http::parse_url("http://db.example:10080")).port == 10080);
}

TEST_CASE("only a valid http or https URL is accepted") {
  CHECK(fails_with(http::parse_url("file:///status.json"), "not an http or https URL"));
  CHECK(fails_with(http::parse_url("127.0.0.1:80/status"), "not an http or https URL"));
  CHECK(fails_with(http::parse_url("http://"), "not a valid URL"));
  CHECK(fails_with(http::parse_url("http://db:99999/"), "not a valid URL"));
  CHECK(fails_with(http::parse_url("http://db/\r\nHost: other"), "not a valid URL"));
}

TEST_CASE("a URL's address is known only if it needs no lookup") {
  const auto known = [](const std::string& url) {
    return http::known_address(value_of(http::parse_url(url)),
                               {.resolve = {"DB.example:80:10.0.0.1,10.0.0.2", "*:81:[::1]"}});
  };
  CHECK(known("http://[fd00::1]/") == address("fd00::1"));
  CHECK(known("http://app.localhost/") == address("127.0.0.1"));
  CHECK(known("http://db.example/") == address("10.0.0.1"));
  CHECK(known("http://any.example:81/") == address("::1"));
  CHECK_FALSE(known("http://db.example:82/"));
}

TEST_CASE("a header cannot carry a second one, and its error keeps the secret") {
  CHECK(http::check_header("X-Token: a\tb: c"));
  CHECK(fails_with(http::check_header("X-Token: a\r\nHost: b"), "line break"));
  for (const char* text : {"secret", ": secret", "X Token: secret", "X-Token: secret\n"}) {
    const auto checked = http::check_header(text);
    REQUIRE_FALSE(checked);
    CHECK_FALSE(contains(checked.error(), "secret"));
  }
}

TEST_CASE("--resolve takes a host, a port and addresses") {
  CHECK(http::check_resolve("db.example:443:127.0.0.1,[::1]"));
  for (const char* text : {"db", "db:443", ":443:127.0.0.1", "db:0:127.0.0.1", "db:443:other"}) {
    CAPTURE(text);
    CHECK(fails_with(http::check_resolve(text), "HOST:PORT:ADDRESS"));
  }
}
