// What --until makes of a page. 0 means that the condition holds, and 1 that it does not.

#include "catch.hpp"
#include "ebbtide/base/http/request.hpp"
#include "ebbtide/base/http/url.hpp"
#include "ebbtide/stop/sources/page_parser.hpp"
#include "results.hpp"

namespace ebbtide::sources {
namespace {

ValueReader until(std::string_view text) {
  return [condition = value_of(parse_condition(text))](const Value& value) {
    return test_value(condition, value);
  };
}

Reading read(const std::unique_ptr<PageParser>& parser, std::string_view page,
             PageEnd end = PageEnd::stated) {
  const auto fed = parser->feed(page);
  return fed ? parser->finish(end) : fed.failure();
}

Reading field(std::string_view page, std::string_view path, std::string_view condition) {
  return read(json_parser({value_of(parse_field(path))}, until(condition)), page);
}

Reading whole(std::string_view page, std::string_view condition, PageEnd end = PageEnd::stated) {
  return read(whole_text_parser(value_of(parse_condition(condition)), until(condition)), page, end);
}

TEST_CASE("a condition is shown as it is written") {
  for (const auto* const text : {"value:a:b", "contains:not found", "lacks:BUSY", "empty",
                                 "http:200", "exit:0", "closed:80"}) {
    CHECK(to_string(value_of(parse_condition(text))) == text);
  }
  CHECK(fails_with(parse_condition("IDLE"), "not a condition"));
  CHECK(fails_with(parse_condition("lacks:"), "a text after the colon"));
  CHECK(fails_with(parse_condition("empty:jobs"), "nothing after it"));
  CHECK(fails_with(parse_condition("closed:0"), "from 1 to 65535"));
}

TEST_CASE("a value is compared as a whole, and a number as a number") {
  CHECK(value_of(field(R"({"ready":true})", "ready", "value:true")) == 0);
  CHECK(value_of(field(R"({"ready":"true"})", "ready", "value:true")) == 0);
  CHECK(value_of(field(R"({"ready":false})", "ready", "value:true")) == 1);
  CHECK(value_of(field(R"({"state":"NOT_IDLE"})", "state", "value:IDLE")) == 1);
  CHECK(value_of(field(R"({"state":["IDLE"]})", "state", "value:IDLE")) == 1);
  CHECK(value_of(field(R"({"job":null})", "job", "value:null")) == 0);
  CHECK(value_of(whole("\xEF\xBB\xBF"
                       "IDLE\r\n",
                       "value:IDLE")) == 0);
  CHECK(value_of(read(metrics_parser({{"up"}}, until("value:1")), "up 1.0\n")) == 0);
  CHECK(value_of(read(metrics_parser({{"up"}}, until("value:1")), "# TYPE up gauge\n")) == 1);
  CHECK(value_of(read(text_parser({{.text = "Mode"}}, until("value:idle")), "Mode: idle\n")) == 0);
}

TEST_CASE("with a star, every item must meet the condition") {
  CHECK(value_of(field(R"([{"s":"idle"},{"s":"busy"}])", "*.s", "value:idle")) == 1);
  CHECK(value_of(field(R"([{"s":"idle"},{"s":"idle"}])", "*.s", "value:idle")) == 0);
  CHECK(fails_with(field(R"([{"s":"idle"},{}])", "*.s", "value:idle"), "no field"));
}

TEST_CASE("a list, an object, a text or a page may be empty") {
  for (const auto* const page : {R"({"jobs":[]})", R"({"jobs":{ }})", R"({"jobs":""})"}) {
    CHECK(value_of(field(page, "jobs", "empty")) == 0);
  }
  for (const auto* const page :
       {R"({"jobs":[[]]})", R"({"jobs":{"a":{}}})", R"({"jobs":[null]})", R"({"jobs":"a"})"}) {
    CHECK(value_of(field(page, "jobs", "empty")) == 1);
  }
  for (const auto* const page : {"", "\r\n", "[]", "[\n]\n", "{}"})
    CHECK(value_of(whole(page, "empty")) == 0);
  for (const auto* const page : {"job-1\n", "[0]", "["}) CHECK(value_of(whole(page, "empty")) == 1);
}

TEST_CASE("a text is looked for anywhere") {
  CHECK(value_of(whole("a STARTED es-1\nb STARTED es-2\n", "lacks:es-2")) == 1);
  CHECK(value_of(whole("a STARTED es-1\n", "lacks:es-2")) == 0);
  CHECK(value_of(whole("error: worker-not-found\n", "contains:not-found")) == 0);
  CHECK(value_of(whole("retiring\n", "contains:not-found")) == 1);
}

TEST_CASE("upper and lower case are the same") {
  CHECK(value_of(field(R"({"state":"Busy"})", "state", "lacks:BUSY")) == 1);
  CHECK(value_of(whole("True\n", "value:true")) == 0);
}

TEST_CASE("a run of blanks of any kind is one space") {
  for (const std::string blank : {"\u00a0", "\u202f", "\u200b ", "\t", "   ", "\r\n"}) {
    CAPTURE(blank);
    CHECK(value_of(whole("very" + blank + "busy", "lacks:very busy")) == 1);
    CHECK(value_of(whole("very busy", "lacks:very" + blank + "busy")) == 1);
    CHECK(value_of(whole("busy", blank + "lacks:" + blank + "busy" + blank)) == 1);
    CHECK(value_of(whole("all" + blank + "idle" + blank, "value:all idle")) == 0);
    CHECK(value_of(whole("is" + blank + "empty", "contains:is empty")) == 0);
    CHECK(fails_with(parse_condition("contains:" + blank), "a text after the colon"));
  }
  CHECK(value_of(field(R"({"state":"very\u00a0busy"})", "state", "lacks:very busy")) == 1);
  CHECK(value_of(whole("worker unused", "lacks:run")) == 0);
  CHECK(value_of(whole("data -1", "lacks:data-1")) == 0);
  CHECK(value_of(whole("1 0", "value:10")) == 1);
}

TEST_CASE("the layout of a page does not hide a text") {
  CHECK(value_of(whole("{\n  \"state\" : \"busy\"\n}", R"(lacks:{"state":"busy"})")) == 1);
  CHECK(value_of(whole(R"({"state":"busy"})", R"(lacks:"state": "busy")")) == 1);
  CHECK(value_of(whole("state=busy", "lacks:state = busy")) == 1);
}

TEST_CASE("a text that every page would lack is refused") {
  for (const auto* const text : {"lacks:$(POD_NAME)", "lacks:${POD_NAME}", "lacks:es-$INDEX"})
    CHECK(fails_with(parse_condition(text), "not expanded"));
  for (const auto* const text : {"lacks:a,lacks:b", R"(lacks:a\ncontains:b)", "lacks:a\nlacks:b"})
    CHECK(fails_with(parse_condition(text), "a second condition"));
  CHECK(parse_condition("lacks:costs $5, or 4$"));
  CHECK(parse_condition("contains:$SYS"));
}

TEST_CASE("the value of a named line may have a colon in it") {
  const auto worker = [](std::string_view page) {
    return read(text_parser({{.text = "worker"}}, until("lacks:busy")), page);
  };
  CHECK(value_of(worker("worker: busy since 12:30\n")) == 1);
  CHECK(value_of(worker("worker:\tidle: no job\n")) == 0);
  CHECK(fails_with(worker("worker: idle\nworker: busy since 12:30\n"), "twice"));
}

TEST_CASE("what could not be read is not absent") {
  CHECK(fails_with(field("{}", "state", "lacks:BUSY"), "no field"));
  CHECK(fails_with(field(R"({"state":null})", "state", "lacks:BUSY"), "null"));
  CHECK(fails_with(field(R"({"jobs":null})", "jobs", "empty"), "value:null"));
  CHECK(fails_with(field(R"({"state":["BUSY"]})", "state", "lacks:BUSY"), "add the step *"));
  CHECK(fails_with(field(R"({"state":{"a":"BUSY"}})", "state", "lacks:BUSY"), "an object"));
  CHECK(fails_with(field("[\"" + std::string(5000, ' ') + "BUSY\"]", "0", "lacks:BUSY"), "4 KiB"));
  CHECK(fails_with(whole({"B\0U\0S\0Y\0", 8}, "lacks:BUSY"), "UTF-8"));
  CHECK(fails_with(whole("a STARTED es-", "lacks:es-2", PageEnd::closed), "cut short"));
  CHECK(fails_with(whole("", "empty", PageEnd::closed), "cut short"));
  CHECK(fails_with(whole(std::string(longest_text + 1, ' '), "empty"), "4 MiB"));
}

TEST_CASE("a refusal or a redirect names its remedy, and no secret") {
  CHECK(fails_with(http::check_reply(http::Response{401}), "--header or --token-file"));
  const http::Response moved{.status = 302, .location = "https://a/status?key=secret"};
  CHECK(http::check_reply(moved).error() ==
        "HTTP 302, and no redirect is followed; give the URL https://a/status?***");
  CHECK(http::check_reply(http::Response{500}).error() == "HTTP 500");
}

TEST_CASE("a header may be empty, in either spelling") {
  for (const auto* const header : {"X-Secret:", "X-Secret: ", "X-Secret;"}) {
    CHECK(http::check_header(header));
    CHECK(http::empty_header_name(header) == "X-Secret");
  }
  CHECK_FALSE(http::empty_header_name("Cookie: a=b;"));
  CHECK_FALSE(http::check_header("X-Secret; value"));
  CHECK_FALSE(http::check_header(";"));
}

}  // namespace
}  // namespace ebbtide::sources
