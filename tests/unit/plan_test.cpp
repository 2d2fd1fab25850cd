#include <set>

#include "catch.hpp"
#include "ebbtide/cli/command_line.hpp"
#include "ebbtide/cli/local_commands.hpp"
#include "ebbtide/cli/variables.hpp"
#include "ebbtide/core/text.hpp"
#include "ebbtide/core/timeline.hpp"
#include "results.hpp"

namespace ebbtide::cli {
namespace {

enum class Where { pod, elsewhere };

std::unique_ptr<Invocation> parse(std::string_view line) {
  return parse_command_line(value_of(split_words(line)));
}

/// The plan for a command line such as `run --delay 1s`.
Plan plan_of(std::string_view line, std::vector<const char*> variables = {},
             Where where = Where::pod) {
  const auto call = parse(line);
  REQUIRE(call->mistake.empty());
  variables.push_back(nullptr);
  read_variables(*call, variables.data());
  or_fatal(call->options.read(), ExitCode::usage);
  return dynamic_cast<PlanCommand&>(*call->command).make_plan(where == Where::pod);
}

TEST_CASE("run leaves the words from its command onwards alone") {
  CHECK(parse("run --group sh -c --delay= -- x")->operands.command ==
        Words{"sh", "-c", "--delay=", "--", "x"});
  CHECK(parse("run -- --delay --")->operands.command == Words{"--delay", "--"});
  CHECK(parse("run drain run ++ [a,b] ''")->operands.command ==
        Words{"drain", "run", "++", "[a,b]", ""});
}

TEST_CASE("an option never takes another option for its value") {
  for (const auto* const line :
       {"run --delay --group x", "run --delay= 5 x", "run --delay -- x", "run --delay"}) {
    CHECK(parse(line)->mistake == "--delay has no value; write --delay TIME");
  }
  CHECK(plan_of("run --mark-file=--x=").mark_file == "--x=");
  CHECK(plan_of("run --mark-file a= --mark-file [b,c]").mark_file == "[b,c]");
}

TEST_CASE("a short option is read as kubectl reads it") {
  for (const std::string form : {"-n shop", "-nshop", "-n=shop", "-An shop", "--namespace=shop"}) {
    const auto call = parse("machine status " + form + " hold");
    const auto options = call->options.all();
    const auto option = std::ranges::find(options, "-n", &Option::short_name);
    CHECK((*option)->texts() == Words{"shop"});
    CHECK(call->operands.words == Words{"hold"});
  }
}

TEST_CASE("no command declares a name or a field twice") {
  for (const auto* const command : all_commands()) {
    const Invocation call{*command};
    std::set<std::string_view> names;
    std::set<const void*> fields;
    for (const auto& option : call.options.all()) {
      INFO(std::string{command->name} << " " << std::string{option->name()});
      CHECK(names.insert(option->name()).second);
      CHECK(fields.insert(option->field()).second);
    }
  }
}

TEST_CASE("the flags of run can be handed on as words") {
  const auto call = parse("run --port 1,2 --group --dry-run --header 'A: 1, 2' --port=3 x");
  CHECK(dynamic_cast<PlanCommand&>(*call->command).plan_options().as_words() ==
        Words{"--port=1,2", "--port=3", "--group=true", "--header=A: 1, 2"});
}

TEST_CASE("a blocked Redis client does not hold the stop much longer than settling") {
  const auto timing = plan_of("run --preset redis").timing;
  CHECK(timing.deadline == 11s);
  CHECK(timing.end() == plan_of("run").timing.end());
  CHECK(plan_of("run --preset redis --deadline 20s").timing.deadline == 20s);
}

TEST_CASE("a plan can be made again with another preset") {
  const auto first = plan_of("run --preset tidb --delay 5s", {"EBBTIDE_THRESHOLD=2"});
  const auto second = value_of(first.with_preset(preset_named("nginx")));
  CHECK(second.order == Order::signal_first);
  CHECK(second.source == SourceKind::kernel);
  CHECK(second.kernel.ports.empty());
  CHECK(second.timing == first.timing);
  CHECK(second.threshold == 2);
  CHECK_FALSE(plan_of("run --preset tidb --field a").with_preset(preset_named("nginx")));
}

TEST_CASE("the default times fit each platform's kill") {
  CHECK(plan_of("run").timing == Timing{3s, 1s, 10s, 20s, 8s, 10s, true});
  CHECK(plan_of("drain").timing == Timing{3s, 1s, 10s, 20s, 8s, 10s, true});
  CHECK(plan_of("run", {}, Where::elsewhere).timing == Timing{0s, 0s, 2500ms, 5s, 4s, 2500ms});
  CHECK(plan_of("drain --port 80", {}, Where::elsewhere).timing == Timing{0s, 0s, 10s, 20s, 8s});
}

TEST_CASE("the default times give way to the given ones") {
  CHECK(plan_of("run --delay 60").timing == Timing{60s, 1s, 60s, 77s, 8s, 10s, true});
  CHECK(plan_of("run --delay 1s").timing == Timing{1s, 1s, 10s, 20s, 8s, 10s, true});
  CHECK(plan_of("run --deadline 4s").timing == Timing{2s, 1s, 2s, 4s, 8s, 2s, true});
  CHECK(plan_of("run --max-delay 1s").timing == Timing{1s, 1s, 1s, 20s, 8s, 1s, true});
  CHECK(plan_of("run --max-delay 1m").timing.max_delay == 20s);
}

TEST_CASE("the other times follow from the grace period") {
  CHECK(plan_of("run --grace-period 30s").timing == plan_of("run").timing);
  CHECK(plan_of("run --grace-period 1m").timing == Timing{3s, 1s, 20s, 40s, 18s, 10s, true});
  CHECK(plan_of("run --grace-period 15s").timing == Timing{3s, 1s, 10s, 10s, 4s, 10s, true});
  CHECK(plan_of("run --grace-period 10s").timing == Timing{2500ms, 1s, 5s, 5s, 4s, 5s, true});
  CHECK(plan_of("run --grace-period 30 --deadline 25").timing.exit_timeout == 3s);
  CHECK(plan_of("run --grace-period 60 --exit-timeout 5").timing.deadline == 53s);
  CHECK(plan_of("run --grace-period 30 --delay 10").timing.end() == 28s);
  CHECK(plan_of("run --grace-period 30 --delay 25").timing.deadline == 25s);
}

TEST_CASE("the defaults fit every grace period, and serve as long as sleep 10 where that fits") {
  for (std::chrono::seconds period = 2s; period <= 200s; ++period) {
    const auto timing = value_of(resolve_timing({.grace_period = period}, Platform::kubernetes));
    CHECK(timing.grace_period() <= period);
    CHECK(timing.delay <= timing.max_delay);
    CHECK(timing.max_delay <= timing.deadline);
    if (period >= 12s) CHECK(timing.sleep == 10s);
  }
}

/// Each step as `name earliest latest`.
Words timeline_of(std::string_view line, Signal stop_signal) {
  const auto plan = plan_of(line);
  Words steps;
  for (const auto& step : make_timeline(plan, plan.timing, stop_signal, stop_signal != no_signal)) {
    steps.push_back(join({std::string{to_string(step.phase)}, format_duration(step.earliest_end),
                          format_duration(step.latest_end)},
                         " "));
  }
  return steps;
}

TEST_CASE("a worker is signalled at once, and has the whole budget to exit") {
  CHECK(timeline_of("run --preset worker", SIGTERM) == Words{"signal 0s 0s", "exit 0s 28s"});
  CHECK(timeline_of("run --preset worker --notify-signal TSTP --delay 2s", SIGTERM) ==
        Words{"announce 0s 0s", "settle 2s 2s", "signal 2s 2s", "exit 2s 28s"});
  CHECK(timeline_of("run --preset worker --count-exec jobs", SIGTERM) ==
        Words{"count 0s 20s", "signal 0s 20s", "exit 0s 28s"});
}

TEST_CASE("a graceful server gets TERM after settling, from ebbtide or from the platform") {
  CHECK(timeline_of("run --preset graceful", SIGTERM) ==
        Words{"settle 3s 10s", "signal 3s 10s", "count 3s 20s", "exit 3s 28s"});
  CHECK(timeline_of("drain --preset graceful", no_signal) == Words{"settle 3s 10s"});
  CHECK(timeline_of("drain --preset nginx", no_signal) == Words{"settle 3s 10s", "count 3s 20s"});
}

TEST_CASE("the timeline tells when doubt ends") {
  const auto told = [](std::string_view line, Phase phase, std::string_view words) {
    const auto plan = plan_of(line);
    return contains(describe_phase(phase, plan, plan.timing, SIGTERM), words);
  };
  CHECK(told("run --deadline 1h", Phase::settle, "sparse), at most 30m; for 10s if silence"));
  CHECK_FALSE(told("run --settle 2s", Phase::settle, "sparse"));
  CHECK_FALSE(told("run --delay 15s", Phase::settle, "if silence"));
  CHECK(told("run --wait-for requests", Phase::count, "from 10s count only running requests"));
  CHECK(told("run --wait-for requests --deadline 11 --max-delay 10", Phase::count, "up to 1s"));
  CHECK_FALSE(told("run", Phase::count, "lull"));
}

TEST_CASE("a refused hook keeps its valid times and filters, and nothing that acts") {
  const auto fallback_of = [](std::string_view line) {
    Options options;
    PlanOptions drain{options, PlanFor::drain};
    const auto call = parse(line);
    for (std::size_t i = 0; i < options.all().size(); ++i) {
      for (const auto& text : call->options.all()[i]->texts()) {
        options.all()[i]->give(Origin::flag, text);
      }
    }
    (void)options.read();
    return drain.make_fallback_plan();
  };
  const auto plan = fallback_of(
      "drain --preset envoy --pid 1 --mark-file m --final-signal KILL --delay soon --deadline 40");
  CHECK(plan.timing == plan_of("drain --deadline 40").timing);
  CHECK(plan.kernel.ignore_ports == std::vector<Port>{9901});
  CHECK_FALSE(plan.announces());
  CHECK(plan.target.empty());
  CHECK(plan.final_signal == no_signal);
  CHECK(fallback_of("drain --grace-period 15 --deadline 40").timing ==
        plan_of("drain --grace-period 15").timing);
  CHECK(fallback_of("drain --grace-period 1").timing == plan_of("drain").timing);
}

TEST_CASE("only the default delay is waived for a backend with no port") {
  CHECK(plan_of("run").portless_timing == Timing{0s, 0s, 10s, 20s, 8s});
  CHECK(plan_of("run --delay 2s").portless_timing.delay == 2s);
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
    const auto values = PlanOptions::describe(preset);
    std::string line = "run";
    for (const auto value : split(values, " ")) line.append(" --").append(value);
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
