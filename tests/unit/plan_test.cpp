#include <map>
#include <set>

#include <fmt/format.h>

#include "catch.hpp"
#include "ebbtide/base/core/text.hpp"
#include "ebbtide/cli/command_line.hpp"
#include "ebbtide/cli/dry_run.hpp"
#include "ebbtide/cli/local_commands.hpp"
#include "ebbtide/stop/plan/resolve.hpp"
#include "results.hpp"

namespace ebbtide::cli {
namespace {

enum class Where { pod, elsewhere };

std::unique_ptr<Invocation> parse(std::string_view line) {
  return parse_command_line(value_of(split_words(line)));
}

/// A command line such as `run --sleep 1s`, read as the binary reads it.
struct Line {
  explicit Line(std::string_view line, std::vector<const char*> variables = {})
      : call(parse(line)) {
    variables.push_back(nullptr);
    read_variables(*call, variables.data());
    const auto read = call->options.read();
    is_valid = call->parsed && read;
  }

  PlanOptions& options() const { return dynamic_cast<PlanCommand&>(*call->command).plan_options(); }

  /// With `recognised`, the plan that follows when `--preset auto` has found that server.
  Result<Plan> plan(Where where = Where::pod, const Preset* recognised = nullptr) const {
    REQUIRE(is_valid);
    auto settings = options().settings();
    apply_facts(settings);
    const auto platform = platform_for(settings.command, where == Where::pod);
    return recognised != nullptr ? resolve(settings, *recognised, platform)
                                 : resolve(settings, platform);
  }

  std::unique_ptr<Invocation> call;
  bool is_valid = false;
};

Plan plan_of(std::string_view line, std::vector<const char*> variables = {}) {
  return value_of(Line{line, std::move(variables)}.plan());
}

Plan fallback_of(std::string_view line) {
  return resolve_fallback(Line{line}.options().settings());
}

TEST_CASE("run leaves the words from its command onwards alone") {
  CHECK(parse("run --group sh -c --sleep= -- x")->operands.command ==
        Words{"sh", "-c", "--sleep=", "--", "x"});
  CHECK(parse("run -- --sleep --")->operands.command == Words{"--sleep", "--"});
  CHECK(parse("run drain run ++ [a,b] ''")->operands.command ==
        Words{"drain", "run", "++", "[a,b]", ""});
}

TEST_CASE("an option never takes another option for its value") {
  for (const auto* const line :
       {"run --sleep --group x", "run --sleep= 5 x", "run --sleep -- x", "run --sleep"}) {
    CHECK(fails_with(parse(line)->parsed, "--sleep has no value; write --sleep TIME"));
  }
  CHECK(plan_of("run --mark-file=--x=").mark_file == "--x=");
  CHECK(plan_of("run --mark-file a= --mark-file [b,c]").mark_file == "[b,c]");
}

TEST_CASE("a short option is read as kubectl reads it") {
  for (const std::string form : {"-n shop", "-nshop", "-n=shop", "-An shop", "--namespace=shop"}) {
    const auto call = parse("machine status " + form + " hold");
    const auto& options = call->options.all();
    const auto option = std::ranges::find(options, "-n", &Option::short_name);
    CHECK(option->texts == Words{"shop"});
    CHECK(call->operands.words == Words{"hold"});
  }
}

TEST_CASE("no command declares a name twice") {
  for (const auto* const command : all_commands()) {
    const Invocation call{*command};
    std::set<std::string_view> names;
    for (const auto& option : call.options.all()) {
      INFO(std::string{command->name} << " " << std::string{option.name});
      CHECK(names.insert(option.name).second);
    }
  }
}

TEST_CASE("the flags of run can be handed on as words") {
  const auto call = parse("run --port 1,2 --group --dry-run --header 'A: 1, 2' --port=3 x");
  CHECK(dynamic_cast<PlanCommand&>(*call->command).plan_options().as_words() ==
        Words{"--port=1,2", "--group=true", "--header=A: 1, 2", "--port=3"});
}

TEST_CASE("a blocked Redis client does not hold the stop much longer than settling") {
  const auto timing = plan_of("run --preset redis").timing;
  CHECK(timing.deadline == timing.max_delay + 1s);
  CHECK(timing.end() == plan_of("run").timing.end());
  CHECK(plan_of("run --preset redis --deadline 20s").timing.deadline == 20s);
}

TEST_CASE("the same settings resolve with a recognised preset as with that preset named") {
  const Line line{"run --preset auto --sleep 5s", {"EBBTIDE_THRESHOLD=2"}};
  for (const auto& preset : presets) {
    CAPTURE(preset.name);
    auto named = plan_of("run --sleep 5s --threshold 2 --preset " + std::string{preset.name});
    named.stops_with_pod = true;
    CHECK(value_of(line.plan(Where::pod, &preset)) == named);
  }
  CHECK(fails_with(Line{"run --preset tidb --field a"}.plan(Where::pod, &preset_named("nginx")),
                   "--field a: it describes a status page"));
}

TEST_CASE("--dry-run lists each value with its origin") {
  const Line line{"run --preset tidb --port 4001", {"EBBTIDE_SLEEP=3"}};
  const auto output =
      describe_dry_run(line.call->options, line.options().settings(), value_of(line.plan()));
  std::map<std::string_view, std::string> rows;
  for (const auto row : split(output, "\n")) {
    const auto words = split(row, " ");
    if (row.starts_with("  --")) rows[words[0]] = fmt::format("{} {}", words[1], words[2]);
  }
  CHECK(rows["--port"] == "4001 flag");
  CHECK(rows["--sleep"] == "3 variable");
  CHECK(rows["--url"] == "http://127.0.0.1:10080/status preset");
  CHECK(rows["--interval"] == "100ms default");
}

TEST_CASE("calls keep the order of the command line, each with its own kind's method") {
  const auto plan = plan_of(
      "run --notify-exec a --stop-url http://b/ --notify-url http://c/?x=1,2 --notify-exec 'd e' "
      "--stop-exec f --stop-method PUT");
  CHECK(texts_of(plan.notify_calls, &Call::describe) ==
        Words{"run a", "POST to http://c/?***", "run d"});
  CHECK(texts_of(plan.stop_calls, &Call::describe) == Words{"PUT to http://b/", "run f"});
  CHECK(plan_of("run", {"EBBTIDE_NOTIFY_EXEC=sh -c 'a\nb'"}).notify_calls.size() == 1);
  CHECK(fails_with(Line{"run --stop-exec a --stop-data x"}.plan(), "give its --stop-url too"));
}

TEST_CASE("each request has the method and the body that follow it, and a single one is for all") {
  const std::string prefix = GENERATE("--notify", "--stop");
  const auto plan = [&](std::string_view options) {
    return Line{fmt::format(fmt::runtime(options), prefix)}.plan();
  };
  const auto requests = [&](std::string_view options) {
    const auto made = value_of(plan(options));
    return texts_of(prefix == "--stop" ? made.stop_calls : made.notify_calls,
                    [](const Call& call) { return call.describe() + " " + call.data; });
  };
  CHECK(requests("run {0}-url http://a/ {0}-data 1,2 {0}-exec b {0}-url http://c/ {0}-data 3") ==
        Words{"POST to http://a/ 1,2", "run b ", "POST to http://c/ 3"});
  CHECK(requests("run {0}-method PUT {0}-url http://a/ {0}-data 1 {0}-url http://b/ {0}-data 2") ==
        Words{"PUT to http://a/ 1", "PUT to http://b/ 2"});
  CHECK(requests("run {0}-url http://a/ {0}-method GET {0}-url http://b/ {0}-url http://c/ "
                 "{0}-method PUT") ==
        Words{"GET to http://a/ ", "POST to http://b/ ", "PUT to http://c/ "});
  CHECK(requests("run {0}-url http://a/ {0}-data 1 {0}-url http://b/") ==
        Words{"POST to http://a/ 1", "POST to http://b/ 1"});
  CHECK(requests("run {0}-data 1 {0}-data 2 {0}-url http://a/") == Words{"POST to http://a/ 2"});

  CHECK(fails_with(plan("run {0}-data 1 {0}-url http://a/ {0}-data 2 {0}-url http://b/"),
                   "not clear which request"));
  CHECK(fails_with(plan("run {0}-url http://a/ {0}-url http://b/ {0}-data 1 {0}-data 2"),
                   "not clear which request"));
  CHECK(fails_with(plan("run {0}-url http://a/ {0}-method GET {0}-data 1"), "a GET has no body"));
}

TEST_CASE("a variable's body is kept whole, and is for all requests") {
  const auto plan = plan_of("run --notify-url http://a/ --notify-url http://b/",
                            {"EBBTIDE_NOTIFY_DATA=[1,\n 2]"});
  CHECK(texts_of(plan.notify_calls, &Call::data) == Words{"[1,\n 2]", "[1,\n 2]"});
}

/// Each source of the plan, with its conditions.
Words sources_of(std::string_view line, std::vector<const char*> variables = {}) {
  return texts_of(plan_of(line, std::move(variables)).sources, [](const SourceSpec& source) {
    return source.describe() + (source.until.empty() ? "" : ": " + to_string(source.until));
  });
}

TEST_CASE("sources keep the order of the command line, and none is dropped") {
  CHECK(sources_of("drain --count-exec a --url http://b/x,y --count-exec c") ==
        Words{"the number from a", "/connections at http://b/x,y", "the number from c"});
  CHECK(sources_of("drain --until closed:1 --count-exec a --until empty --until closed:2") ==
        Words{"port 1: closed:1", "the result of a: empty", "port 2: closed:2"});
  CHECK(sources_of("drain", {"EBBTIDE_URL=http://a/\nhttp://b/", "EBBTIDE_FIELD=x\ny"}) ==
        Words{"x + y at http://a/", "x + y at http://b/"});
  CHECK(sources_of("drain --count-exec a", {"EBBTIDE_URL=http://b/", "EBBTIDE_FIELD=x"}) ==
        Words{"the number from a"});
}

TEST_CASE("an option between two sources makes each describe the source before it") {
  CHECK(sources_of("drain --url http://a/ --field x --field y --url http://b/ --metric z") ==
        Words{"x + y at http://a/", "z at http://b/"});
  CHECK(sources_of("drain --url http://a/ --format nginx --url http://b/") ==
        Words{"the number of requests at http://a/", "/connections at http://b/"});
  CHECK(sources_of("drain --count-exec a --until exit:0 --url http://b/ --until contains:x,y "
                   "--until lacks:z") ==
        Words{"the result of a: exit:0", "the page at http://b/: contains:x,y and lacks:z"});
}

TEST_CASE("an option before or after all sources describes them all") {
  CHECK(sources_of("drain --count-exec a --count-exec b --until exit:0") ==
        Words{"the result of a: exit:0", "the result of b: exit:0"});
  CHECK(sources_of("drain --field x --url http://a/ --count-exec b --url http://c/") ==
        Words{"x at http://a/", "the number from b", "x at http://c/"});
}

TEST_CASE("a line whose sources could be read in two ways is refused") {
  const auto [options, cause] = GENERATE(table<std::string, std::string>({
      {"--url http://a/ --url http://b/ --field x --field y", "which source --field describes"},
      {"--field x --url http://a/ --field y --url http://b/", "which source --field describes"},
      {"--count-exec a --metric x --url http://b/", "which source --metric describes"},
      {"--count-exec a --count-exec b --until exit:0 --until empty", "which source --until"},
      {"--count-exec a --until lacks:x --count-exec b", "the number from b has no condition"},
      {"--url http://a/ --until value:IDLE --until value:DONE", "must hold at once"},
      {"--count-exec a --until exit:0 --until empty", "must hold at once"},
      {"--url http://a/ --field x --metric y", "exclude each other"},
  }));
  CHECK(fails_with(Line{"drain " + options}.plan(), cause));
}

TEST_CASE("a condition needs a source that can show it") {
  CHECK(plan_of("drain --until closed:3901").source == SourceKind::listener);
  CHECK(plan_of("drain --url http://a/ --until value:IDLE").source == SourceKind::text);
  CHECK(plan_of("drain --url http://a/ --field b --until empty").source == SourceKind::json);
  CHECK(fails_with(Line{"drain --until http:200"}.plan(), "give --url"));
  CHECK(fails_with(Line{"drain --until exit:0 --url http://a/"}.plan(), "give --count-exec"));
  CHECK(fails_with(Line{"drain --until closed:1 --url http://a/"}.plan(), "has no condition"));
  CHECK_FALSE(Line{"drain --until http:20"}.is_valid);
}

TEST_CASE("at a terminal, a drain with no time given has no deadline") {
  const auto attended = [](std::string_view text) {
    auto settings = Line{text}.options().settings();
    settings.is_attended = true;
    return value_of(resolve(settings, Platform::host)).timing.deadline;
  };
  CHECK(attended("drain --pid 7") == no_deadline);
  CHECK(attended("drain --pid 7 --deadline 5m") == 5min);
  CHECK(attended("drain --pid 7 --grace-period 1m") == 40s);
}

TEST_CASE("a drain that may be abandoned never signals first") {
  CHECK(plan_of("drain --pid 7 --preset nginx --on-deadline abandon").order == Order::count_first);
  CHECK(fails_with(Line{"drain --order signal-first --on-deadline abandon"}.plan(), "count-first"));
}

TEST_CASE("settings tell a flag from a variable") {
  const auto settings = Line{"run --max-delay 9", {"EBBTIDE_SLEEP=5"}}.options().settings();
  CHECK(settings.origin("--max-delay") == Origin::flag);
  CHECK(settings.origin("--sleep") == Origin::variable);
  CHECK(settings.origin("--deadline") == Origin::unset);
  CHECK(settings.refusal("--sleep", "no").message == "EBBTIDE_SLEEP=5: no");
}

TEST_CASE("a fact is kept whole, is never a mistake, and has no variable") {
  const Line line{"run --fact 'a= 1, 2 ' --fact= --fact --x --fact '' sh", {"EBBTIDE_FACT=b=1"}};
  CHECK(line.is_valid);
  CHECK(line.options().settings().facts == Words{"a= 1, 2 ", " ", "--x", ""});
  CHECK(line.call->operands.command == Words{"sh"});
  CHECK(Line{"run", {"EBBTIDE_FACT=b=1"}}.options().settings().facts.empty());
}

TEST_CASE("the default mark file gives way to a given one") {
  CHECK(plan_of("run", {"EBBTIDE_DEFAULT_MARK_FILE=a"}).mark_file == "a");
  CHECK(plan_of("run", {"EBBTIDE_DEFAULT_MARK_FILE=a", "EBBTIDE_MARK_FILE=b"}).mark_file == "b");
}

TEST_CASE("a worker is signalled at once, unless it is given a sleep or a count") {
  const auto worker = plan_of("run --preset worker");
  CHECK(worker.timing.max_delay == 0s);
  CHECK(worker.wait_for == WaitFor::nothing);
  CHECK(worker.timing.end() == 28s);
  CHECK(plan_of("run --preset worker --sleep 2s").timing.sleep == 2s);
  CHECK(plan_of("run --preset worker --count-exec jobs").wait_for == WaitFor::connections);
}

TEST_CASE("--wait-for nothing drops no source in silence") {
  const auto* const variable = "EBBTIDE_WAIT_FOR=nothing";
  CHECK(plan_of("run --count-exec jobs", {variable}).wait_for == WaitFor::connections);
  CHECK(fails_with(Line{"run --count-exec jobs --wait-for nothing"}.plan(), "never be read"));
  CHECK(plan_of("run --wait-for nothing", {"EBBTIDE_URL=http://a/"}).wait_for == WaitFor::nothing);
  CHECK(plan_of("run --preset tidb", {variable}).wait_for == WaitFor::nothing);
}

TEST_CASE("a hook does not count for a server that the platform's own TERM will drain") {
  CHECK(plan_of("drain --preset graceful").wait_for == WaitFor::nothing);
  CHECK(plan_of("drain --preset graceful").timing == plan_of("drain").timing);
  CHECK(plan_of("drain --preset nginx").wait_for == WaitFor::requests);
}

TEST_CASE("a refused hook keeps its valid times and filters, and nothing that acts") {
  const auto plan = fallback_of(
      "drain --preset envoy --pid 1 --mark-file m --final-signal KILL --sleep soon --deadline 40");
  CHECK(plan.timing == plan_of("drain --deadline 40").timing);
  CHECK(plan.kernel.ignore_ports == std::vector<Port>{9901});
  CHECK_FALSE(plan.announces());
  CHECK(plan.target.empty());
  CHECK(plan.final_signal == no_signal);
  CHECK(fallback_of("drain --grace-period 15 --deadline 40").timing ==
        plan_of("drain --grace-period 15").timing);
  CHECK(fallback_of("drain --grace-period 1").timing == plan_of("drain").timing);
}

TEST_CASE("a refused hook keeps its sleep, whatever else is wrong") {
  for (const std::string wrong :
       {"--deadline 5s", "--grace-period 15s", "--grace-period 1", "--pidfile", "--dealy 1s",
        "--deadline=", "--delay 1s", "--preset worker --signal TERM"}) {
    CAPTURE(wrong);
    CHECK(fallback_of("drain " + wrong + " --sleep 17s").timing.sleep == 17s);
  }
}

TEST_CASE("a refused hook keeps its facts") {
  const auto plan = fallback_of("drain --dealy 1 --fact old-sleep=15 --fact added-grace=12");
  CHECK(plan.timing.sleep == 15s);
  CHECK(plan.injection.value().old_sleep == 15s);
  CHECK(fallback_of("drain --dealy 1 --fact mode=observe").injection.value().observes);
}

TEST_CASE("an observer does nothing that the container's variables ask for") {
  const auto* const line = "drain --fact mode=observe --fact old-sleep=5";
  CHECK(plan_of(line, {"EBBTIDE_PRESET=envoy", "EBBTIDE_PID=1", "EBBTIDE_MARK_FILE=m",
                       "EBBTIDE_DELAY=9"}) == plan_of(line));
}

TEST_CASE("a flag beats a variable, which beats a preset") {
  CHECK(plan_of("run --preset nginx").order == Order::signal_first);
  CHECK(plan_of("run --preset nginx", {"EBBTIDE_ORDER=count-first"}).order == Order::count_first);
  CHECK(plan_of("run --order signal-first", {"EBBTIDE_ORDER=count-first"}).order ==
        Order::signal_first);
  CHECK(plan_of("run --preset nginx", {"EBBTIDE_ORDER="}).order == Order::signal_first);
  CHECK_FALSE(plan_of("run --group=false", {"EBBTIDE_GROUP=yes"}).group);
  CHECK(plan_of("run", {"EBBTIDE_GROUP=yes"}).group);
}

TEST_CASE("the higher origin wins among options that exclude each other") {
  CHECK(plan_of("drain --preset tidb --count-exec true").source == SourceKind::program);
  CHECK(plan_of("drain --pid 7", {"EBBTIDE_PIDFILE=/x"}).target.pidfile.empty());
}

TEST_CASE("a variable holds a list") {
  const auto plan = plan_of("run", {"EBBTIDE_PORT=80, 443", "EBBTIDE_HEADER=A: 1, 2\nB: 3"});
  CHECK(plan.kernel.ports == std::vector<Port>{80, 443});
  CHECK(plan.http.headers == std::vector<std::string>{"A: 1, 2", "B: 3"});
  CHECK(plan_of("run --port 1 --port=2,3", {"EBBTIDE_PORT=80"}).kernel.ports ==
        std::vector<Port>{1, 2, 3});
}

TEST_CASE("the variables of a Service called ebbtide are not options") {
  CHECK(plan_of("run", {"EBBTIDE_PORT=tcp://10.0.0.1:80"}).kernel.ports.empty());
}

TEST_CASE("each preset's values would be accepted as flags") {
  for (const auto& preset : presets) {
    std::string line = "run";
    for (const auto& value : describe_preset(preset)) line.append(" --").append(value);
    CHECK_NOTHROW(plan_of(line));
  }
}

TEST_CASE("an image's STOPSIGNAL is a stop request even where the preset's signal is overruled") {
  const auto rules = plan_of("run --preset nginx --signal USR2").signals;
  CHECK(rules.requests_stop(SIGQUIT));
  CHECK(rules.stop_signal(SIGQUIT) == SIGUSR2);
  CHECK_FALSE(rules.requests_stop(SIGHUP));
}

}  // namespace
}  // namespace ebbtide::cli
