#include "catch.hpp"
#include "ebbtide/cli/arguments.hpp"
#include "ebbtide/cli/planning.hpp"
#include "ebbtide/core/presets.hpp"
#include "results.hpp"

namespace ebbtide::cli {
namespace {

enum class Where { pod, elsewhere };

/// The plan for a command line such as `run --delay 1s`.
Plan plan_of(std::string_view line, std::vector<const char*> variables = {},
             Where where = Where::pod) {
  auto words = value_of(split_words(line));
  const auto commands = all_commands();
  const auto command = std::find_if(commands.begin(), commands.end(), [&](const Command& known) {
    return known.name == words.front();
  });
  Settings settings{command->id};
  parse_arguments(*command, {words.begin() + 1, words.end()}, settings);
  variables.push_back(nullptr);
  settings.read_variables(variables.data());
  return make_plan(settings, where == Where::pod);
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

TEST_CASE("each preset is made of valid options") {
  for (const auto& preset : presets) {
    Settings settings{run};
    parse_arguments(all_commands().front(), {"--preset", std::string{preset.name}}, settings);
    CHECK_NOTHROW(make_plan(settings, true));
    CHECK(settings.all().size() == split(preset.options, " ").size() + 1);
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
