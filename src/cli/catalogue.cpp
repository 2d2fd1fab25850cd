#include "ebbtide/cli/catalogue.hpp"

#include <algorithm>
#include <array>

#include "ebbtide/core/presets.hpp"
#include "ebbtide/core/text.hpp"

namespace ebbtide::cli {
namespace {

constexpr unsigned stops = run | drain;
constexpr unsigned counts = stops | count;
constexpr unsigned local = counts | ready;
constexpr unsigned holds = machine_hook | machine_hold | machine_release;
constexpr unsigned machines = holds | machine_status;
constexpr unsigned cluster = rollout_wait | machines;

constexpr auto commands = std::to_array<Command>({
    {run, "run", "[--] COMMAND...", "Be PID 1 for a server; drain it when asked to stop",
     "Starts COMMAND, reaps orphans and forwards signals. A stop request begins a\n"
     "drain, and every time counts from it. The exit status is COMMAND's.",
     "ebbtide run --preset nginx -- nginx -g 'daemon off;'"},
    {drain, "drain", "", "Drain a running server now, as a hook or by hand",
     "Waits for the server's clients to leave. It signals only when given both a\n"
     "target and a signal, and only once. Ctrl-C abandons the drain.",
     "ebbtide drain --preset pgbouncer --pidfile /run/pgbouncer.pid"},
    {count, "count", "", "Print the count that a drain would see now",
     "Prints the count on standard output, and who is connected on standard error.\n"
     "Changes nothing. Exits with 4 if the count is unknown.",
     "ebbtide count --port 5432"},
    {ready, "ready", "", "A readiness probe that fails during a drain",
     "Exits with 1 once --mark-file exists or --ready-url fails. Removes a mark that\n"
     "an earlier life of the container left.",
     "ebbtide ready --mark-file /tmp/draining"},
    {install, "install", "DIR", "Copy this binary into a folder",
     "Writes DIR/ebbtide, so that an init container can add it to any image.",
     "ebbtide install /opt/ebbtide"},
    {rollout_wait, "rollout wait", "KIND/NAME", "Wait until a rollout's old pods have stopped",
     "Exits with 0 when the rollout is complete and none of its pods is terminating.\n"
     "KIND is deployment, replicaset, statefulset, daemonset or\n"
     "replicationcontroller, or kubectl's short name for it.",
     "ebbtide rollout wait deploy/web -n shop --timeout 10m"},
    {machine_hook, "machine hook", "[NAME] -- COMMAND...", "Run a command before a VM is deleted",
     "Holds the Machine, waits for its deletion to pause, runs COMMAND, and releases\n"
     "it only if that succeeds. With no NAME it serves every Machine that carries the\n"
     "hold. COMMAND may run more than once, and gets MACHINE_NAME, MACHINE_NAMESPACE,\n"
     "MACHINE_NODE and MACHINE_ADDRESSES. Run this on another machine.",
     "ebbtide machine hook --provider gardener --purpose etcd --owner ops -- ./leave"},
    {machine_hold, "machine hold", "NAME", "Make a Machine's deletion pause",
     "Adds the annotation that pauses the Machine's deletion.",
     "ebbtide machine hold cp-1 --provider cluster-api --purpose etcd --owner ops"},
    {machine_release, "machine release", "NAME", "Let a Machine's deletion go on",
     "Removes the annotation, if the owner is the same.",
     "ebbtide machine release cp-1 --provider cluster-api --purpose etcd --owner ops"},
    {machine_status, "machine status", "[NAME]", "Show who holds which Machine",
     "Lists each hold with its purpose, its owner, and since when it waits.",
     "ebbtide machine status --provider cluster-api -A"},
    {manual, "manual", "", "Print the man page", "Prints the man page, in roff.",
     "ebbtide manual | man -l -"},
    {completion, "completion", "bash|zsh|fish", "Print a shell's completions",
     "Prints the script that completes commands, options and their values.",
     "source <(ebbtide completion bash)"},
});

// In the order of the help. A line of help has room for 50 characters.
// clang-format off
constexpr auto options = std::to_array<Option>({
  {"Backend", counts, "preset", "NAME", "Known-good values for a server; see below"},
  {"Backend", drain | count, "pid", "PID", "The target, by its process ID"},
  {"Backend", drain | count, "pidfile", "FILE", "The target, by the ID in this file"},
  {"Backend", drain | count, "process", "NAME", "The target: the topmost process of this name"},

  {"Announce", run, "ready-port", "[IP:]PORT", "Answer probes here; 503 once draining"},
  {"Announce", run | ready, "ready-url", "URL", "The backend is ready when this answers 2xx"},
  {"Announce", stops | ready, "mark-file", "FILE", "The file that exists once a drain has begun"},
  {"Announce", stops, "notify-url", "URL", "POST to this when the drain begins"},
  {"Announce", stops, "notify-exec", "PROGRAM", "Run this when the drain begins; no shell"},

  {"Settle", stops, "delay", "TIME", "Keep serving at least this long (pod 3s, else 0)"},
  {"Settle", stops, "settle", "TIME", "and until no client came for this (pod 1s, else 0)"},
  {"Settle", stops, "max-delay", "TIME", "but no longer than this (half the deadline)"},

  {"Count", stops, "deadline", "TIME", "Stop waiting (20s; 5s for run outside a pod)"},
  {"Count", stops, "threshold", "N", "The most connections that may be left (0)"},
  {"Count", counts, "wait-for", "connections|requests|http-requests|nothing", "What the kernel's count includes (connections)"},
  {"Count", counts, "port", "PORT...", "Count here (wherever the backend listens)"},
  {"Count", counts, "ignore-port", "PORT...", "Leave out this port"},
  {"Count", counts, "ignore-peer", "CIDR...", "Leave out clients from these addresses"},
  {"Count", counts, "ignore-idle", "TIME", "Leave out connections that are idle this long"},
  {"Count", counts, "url", "URL", "Ask this status page, not the kernel"},
  {"Count", counts, "field", "PATH", "The count's place in JSON (/connections)"},
  {"Count", counts, "metric", "SELECTOR", "Sum these Prometheus series: name{label=\"x\"}"},
  {"Count", counts, "format", "json|prometheus|nginx", "The kind of page; nginx is stub_status"},
  {"Count", counts, "count-exec", "PROGRAM", "Ask this program, which prints a number"},
  {"Count", stops, "interval", "TIME", "The time between counts (100ms)"},
  {"Count", local, "probe-timeout", "TIME", "The limit for each request or program (1s)"},

  {"Signal", stops, "signal", "SIGNAL", "The stop signal, sent once; or none"},
  {"Signal", stops, "order", "count-first|signal-first", "Which comes first (count-first)"},
  {"Signal", run, "map", "FROM:TO...", "Rewrite a signal; FROM:none ignores it"},
  {"Signal", run, "stop-on", "SIGNAL...", "A stop request (TERM, INT and the stop signal)"},
  {"Signal", run, "group", "", "Signal the child's whole process group"},
  {"Signal", drain, "resend", "", "Signal even if another drain has"},

  {"Exit", stops, "exit-timeout", "TIME", "Wait past the deadline (8s; 4s for run outside)"},
  {"Exit", stops, "final-signal", "SIGNAL", "Send this if the backend outlives that (none)"},
  {"Exit", run, "success-exit", "CODE...", "Report this status of the child as 0"},
  {"Exit", drain, "on-deadline", "fail|succeed", "With succeed, exit with 0 in place of 3 and 4"},

  {"HTTP", local, "cacert", "FILE", "Trust these authorities, not the system's"},
  {"HTTP", local, "cert", "FILE", "The client certificate, in PEM"},
  {"HTTP", local, "key", "FILE", "Its key, if that is not in the same file"},
  {"HTTP", local, "insecure", "", "Do not check the server's certificate"},
  {"HTTP", local, "resolve", "HOST:PORT:IP...", "Use this address for that name and port"},
  {"HTTP", local, "unix-socket", "FILE", "Connect through this socket"},
  {"HTTP", local, "header", "HEADER...", "Send this header: 'Name: value'"},
  {"HTTP", local, "token-file", "FILE", "Send the bearer token in this file"},

  {"Hold", machines, "provider", "gardener|cluster-api", "Whose Machines these are"},
  {"Hold", holds, "purpose", "WORD", "What the hold is for; it ends the annotation's key"},
  {"Hold", holds, "owner", "WORD", "Who holds; it is the annotation's value"},
  {"Hold", machines, "stage", "pre-drain|pre-terminate", "Where Cluster API pauses (pre-terminate)"},
  {"Hold", machines, "annotation", "KEY", "The whole key, in place of the provider's"},
  {"Hold", machine_hook | machine_status, "condition", "TYPE[=False]", "The condition that means paused"},
  {"Hold", machine_hook | machine_status, "selector", "LABELS", "Only the Machines with these labels", 'l'},
  {"Hold", machine_hook | machine_status, "all-namespaces", "", "The Machines of every namespace", 'A'},

  {"Time", rollout_wait | machine_hook, "timeout", "TIME", "Give up after this long (never)"},
  {"Time", machines & ~machine_hook, "timeout", "TIME", "Give up on the API server after this (30s)"},
  {"Time", machine_hook, "command-timeout", "TIME", "Kill one try of COMMAND after this (never)"},

  {"Cluster", cluster, "namespace", "NAME", "The namespace (the context's, or the pod's)", 'n'},
  {"Cluster", cluster, "kubeconfig", "FILE", "Read this with kubectl (as kubectl would choose)"},
  {"Cluster", cluster, "context", "NAME", "The kubeconfig's context to use"},
  {"Cluster", cluster, "server", "URL", "The API server, with no kubeconfig"},
  {"Cluster", cluster, "token-file", "FILE", "Send the bearer token in this file"},
  {"Cluster", cluster, "cacert", "FILE", "The API server's authority"},

  {"Output", stops, "dry-run", "", "Print the plan, and do nothing"},
  {"Output", drain | count | cluster, "json", "", "Print the result as JSON on standard output"},
  {"Output", local | install | cluster, "log-format", "text|json", "The format of the log (text)"},
  {"Output", local | install | cluster, "log-level", "debug|info|warn|error", "The least level to log (info)"},
  {"Output", ~0U, "help", "", "Print this help", 'h'},
});
// clang-format on

}  // namespace

std::string Option::variable() const {
  auto words = to_upper(name);
  std::replace(words.begin(), words.end(), '-', '_');
  return "EBBTIDE_" + words;
}

std::vector<std::string> Option::choices() const {
  std::vector<std::string> choices;
  if (name == "preset") {
    for (const auto& preset : presets) choices.emplace_back(preset.name);
  }
  const auto listed =
      value.starts_with("SIGNAL") ? "TERM|INT|QUIT|HUP|USR1|USR2|WINCH|KILL" : value;
  if (contains(listed, "|")) {
    for (const auto choice : split(listed, "|")) choices.emplace_back(choice);
  }
  return choices;
}

std::span<const Command> all_commands() { return commands; }
std::span<const Option> all_options() { return options; }

std::vector<const Option*> options_of(CommandId command) {
  std::vector<const Option*> found;
  for (const auto& option : options) {
    if ((option.commands & command) != 0) found.push_back(&option);
  }
  return found;
}

std::string_view version() { return EBBTIDE_VERSION; }

}  // namespace ebbtide::cli
