#include "catch.hpp"
#include "ebbtide/cluster/kube/discovery.hpp"
#include "ebbtide/cluster/kube/json_splitter.hpp"
#include "ebbtide/cluster/kube/reply.hpp"
#include "results.hpp"

namespace ebbtide::kube {
namespace {

TEST_CASE("an IPv6 API server gets brackets") {
  CHECK(service_url("fd00::1", "443") == "https://[fd00::1]:443");
}

TEST_CASE("a value is found past nested ones, and outlives the rest of its document") {
  const auto pod = [] {
    return value_of(
        Value::parse(R"({"a":[{"pod":1},[2,{}]],"pod":{"n\u00e4me":"w\"b","x":null}})"));
  }()["pod"];
  CHECK(pod["näme"].text() == "w\"b");
  CHECK_FALSE(pod["x"].exists());
  CHECK_FALSE(pod["näme"]["a"].exists());
  CHECK(pod.members().size() == 2);
}

TEST_CASE("a value is copied whole into another document") {
  constexpr const char* text = R"({"a":[1,-2,2.5,true,null,"x",[],{"b":{}}],"c":false})";
  CHECK(value_of(Value::parse(text)).to_json().text() == text);
}

TEST_CASE("only a whole object is a document, and what is nested absurdly deep is left out") {
  for (const char* const text : {"", "[]", "1", "{", R"({"a":1} x)"})
    CHECK_FALSE(Value::parse(text));
  const auto deep = R"({"a":)" + std::string(5000, '[') + std::string(5000, ']') + R"(,"b":2})";
  const auto value = value_of(Value::parse(deep));
  CHECK(value["b"].integer() == 2);
  CHECK(value.to_json().text().size() < 300);
}

const Resource pods{"", "v1", "pods", "shop"};

TEST_CASE("an error's kind decides between retry and failure, whatever its words") {
  const auto next = [](ErrorKind kind, bool worked_before) {
    const auto error = Error{"the server's certificate", kind}.with_context("context");
    return decide(read_reply(Verb::list, pods, error).kind, worked_before, 0);
  };
  CHECK(next(ErrorKind::other, false) == Next::retry);
  CHECK(next(ErrorKind::unreachable, false) == Next::retry);
  CHECK(next(ErrorKind::untrusted, false) == Next::fail);
  CHECK(next(ErrorKind::permanent, true) == Next::fail);
}

TEST_CASE("a 404 is believed only from the API server") {
  const auto kind = [](const Resource& resource, const char* body) {
    return read_reply(Verb::get, resource, http::Response{404, body}).kind;
  };
  CHECK(kind(pods, R"({"kind":"Status","details":{"name":"web"}})") == Reply::Kind::missing);
  CHECK(kind(pods, "no route") == Reply::Kind::misrouted);
  CHECK(kind({"cluster.x-k8s.io"}, "404 page not found") == Reply::Kind::unserved);
  CHECK(decide(Reply::Kind::misrouted, true, 100) == Next::retry);
  CHECK(decide(Reply::Kind::misrouted, false, 100) == Next::fail);
}

TEST_CASE("no step outlasts the cutoff") {
  const Instant start;
  CHECK(TimeLimit::from(start, 2s).allow(start + 1s, 30s) == 2s);
  CHECK(TimeLimit::from(start, 1h).allow(start, 30s) == 30s);
  CHECK(TimeLimit::from(start, {}).allow(start + 1h, 30s) == 30s);
}

TEST_CASE("a list is split into the same items wherever its pieces end") {
  std::string_view page = R"({"kind":"PodList","other":[{"n":"no"}], "items": [
      {"n":"a\\","managedFields": [{"f":"}]\""}],"m":"1"}, {"n":"\"containers\":{","m":"2"}],
      "metadata":{"continue":"more"}})";
  const auto piece = static_cast<std::size_t>(GENERATE(1, 2, 3, 7, 1000));
  std::string seen;
  JsonSplitter splitter{JsonSplitter::Format::list, [&](const Value& item) -> Status {
                          seen += item["n"].text() + item["m"].text();
                          CHECK(item["managedFields"].items().empty());
                          return Done{};
                        }};
  while (!page.empty()) value_of(splitter.feed(take_prefix(page, piece)));
  const std::string expected = R"(a\1"containers":{2)";
  CHECK(seen == expected);
  CHECK(value_of(Value::parse(splitter.envelope()))["metadata"]["continue"].text() == "more");
}

TEST_CASE("a stream that is not objects, or has one without end, is an error") {
  const auto feed = [](const std::string& bytes) {
    const auto ignore = [](const Value&) -> Status { return Done{}; };
    return JsonSplitter{JsonSplitter::Format::stream, ignore}.feed(bytes);
  };
  CHECK(feed("{}\n{}\n{"));
  CHECK(fails_with(feed("<html>"), "not what an API server would send"));
  CHECK(fails_with(feed("{}}"), "not what an API server would send"));
  CHECK(fails_with(feed("{nonsense}"), "not a JSON object"));
  CHECK(fails_with(feed("{\"" + std::string(std::size_t{9} << 20, 'x')), "8 MiB"));
}

}  // namespace
}  // namespace ebbtide::kube
