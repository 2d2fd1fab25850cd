#include "ebbtide/stop/recognition/choice.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "ebbtide/base/core/text.hpp"

namespace ebbtide::recognition {
namespace {

/// `path` says what the wrappers above `program` do to a signal.
void collect_backends(const Program& program, WorkingProgram path, Signal signal,
                      std::vector<WorkingProgram>& found) {
  if (program.reads_pipeline) return;
  path.program = &program;
  const Role role = program.role();
  if (role == Role::unknown || role == Role::manager) return found.push_back(path);
  if (role == Role::server) found.push_back(path);
  path.takes_top_signal &= role == Role::init || role == Role::group_init;
  if (role == Role::group_init) {
    path.takes_our_signal &=
        program.children.size() == 1 && program.children.front().role() == Role::server;
  }
  for (const auto& child : program.children) {
    auto below = path;
    below.takes_our_signal &= role != Role::shell || !program.may_forward(signal, child);
    collect_backends(child, below, signal, found);
  }
}

/// The server's preset, without its admin port if another program may be the one that listens
/// there.
Preset preset_of(const Program& server) {
  Preset preset = *server.known->preset;
  if (std::ranges::count(server.ports, preset.ignore_port) == 0) {
    preset.ignore_port = 0;
    preset.notify_url = {};
  }
  return preset;
}

/// Whether it is a database, or manages one, as Patroni does.
bool has_sessions(const Program& program) {
  const auto* const own = program.known->preset;
  return (own != nullptr && own->clients == Clients::sessions) ||
         std::ranges::any_of(program.children, has_sessions);
}

/// The row `auto`, for programs that are not all of one kind.
Preset preset_of_mixture(std::span<const WorkingProgram> backends) {
  Preset preset = preset_named("auto");
  for (const auto& backend : backends) {
    if (has_sessions(*backend.program)) preset.clients = Clients::sessions;
    const auto* const own = backend.program->known->preset;
    if (own == nullptr) continue;
    // This only says that there is such a step. Each server then gets its own signal.
    if (backend.takes_our_signal && own->deadline_signal != no_signal) {
      preset.deadline_signal = own->deadline_signal;
    }
  }
  return preset;
}

std::string describe(std::span<const WorkingProgram> backends) {
  constexpr std::size_t most_named = 4;
  std::vector<std::string> parts;
  for (const auto& backend : backends.first(std::min(backends.size(), most_named))) {
    const auto* const preset = backend.program->known->preset;
    parts.push_back(fmt::format("process {} ({}) is {}", backend.program->process.pid,
                                backend.program->process.name,
                                preset != nullptr ? preset->name : "no known server"));
  }
  if (backends.size() > most_named) parts.emplace_back("and there are more");
  return parts.empty() ? "no server is in sight" : join(parts, ", ");
}

}  // namespace

std::vector<WorkingProgram> find_backends(std::span<const Program> roots, Signal signal) {
  std::vector<WorkingProgram> found;
  for (const auto& root : roots) collect_backends(root, {}, signal, found);
  return found;
}

bool stops_a_server_in(std::span<const Program> programs, Signal signal) {
  return std::ranges::any_of(programs, [&](const Program& program) {
    const auto* const preset = program.preset_by_name;
    return (preset != nullptr && preset->signal == signal) ||
           (program.role() != Role::unknown && stops_a_server_in(program.children, signal));
  });
}

Choice choose_preset(std::span<const Program> roots, Sender sender, Signal signal) {
  const auto backends = find_backends(roots, signal);
  const auto all = [&](const auto& holds) { return std::ranges::all_of(backends, holds); };
  const Preset* const usual = backends.empty() ? nullptr : backends.front().program->known->preset;
  Choice choice{.reason = describe(backends)};
  if (usual == nullptr ||
      !all([&](const auto& one) { return one.program->known->preset == usual; })) {
    choice.preset = preset_of_mixture(backends);
    if (sender == Sender::platform) choice.preset.deadline_signal = no_signal;
    return choice;
  }

  const Program& server = *backends.front().program;
  choice.preset = preset_of(server);
  if (choice.preset.ignore_port != usual->ignore_port) {
    choice.reason += ", but does not listen on that preset's ports";
  }
  const bool ours = sender == Sender::ebbtide && all(&WorkingProgram::takes_our_signal);
  if (ours && backends.size() == 1) choice.server = &server;
  if (ours) return choice;

  choice.preset.deadline_signal = no_signal;
  // `run` waits for a server that its wrapper has abandoned. A container without `run` ends.
  const bool has_time = sender == Sender::ebbtide || all(&WorkingProgram::takes_top_signal);
  const bool is_worker = usual->wait_for == WaitFor::nothing;
  // A script may turn TERM into a database's fast shutdown, which aborts transactions.
  const bool finishes =
      signal == SIGTERM && server.finishes_on_term() && has_time && !ends_sessions(usual->source);
  if (is_worker || finishes) return choice;

  choice.preset.order = Order::count_first;
  if (usual->wait_for == WaitFor::http_requests) choice.preset.wait_for = WaitFor::requests;
  choice.reason += "; counting first, because it may get a signal that cuts its work";
  return choice;
}

}  // namespace ebbtide::recognition
