#include "ebbtide/recognition/choice.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "ebbtide/core/text.hpp"

namespace ebbtide::recognition {
namespace {

/// `path` says what the wrappers above `program` do to a signal.
void collect_backends(const Program& program, Backend path, Signal signal,
                      std::vector<Backend>& found) {
  if (program.reads_pipeline) return;
  path.program = &program;
  switch (program.role()) {
    case Role::unknown:
    case Role::manager:
      return found.push_back(path);
    case Role::server:
      found.push_back(path);
      path.takes_top_signal = false;
      break;
    case Role::shell:
      path.takes_our_signal &= !program.may_trap(signal);
      path.takes_top_signal = false;
      break;
    case Role::launcher:
    case Role::helper:
      path.takes_top_signal = false;
      break;
    case Role::group_init:
      path.takes_our_signal &=
          program.children.size() == 1 && program.children.front().role() == Role::server;
      break;
    case Role::init:
      break;
  }
  for (const auto& child : program.children) collect_backends(child, path, signal, found);
}

void collect_presets(std::span<const Program> programs, std::vector<const Preset*>& found) {
  for (const auto& program : programs) {
    if (program.role() == Role::server) found.push_back(program.known->preset);
    if (program.role() != Role::unknown) collect_presets(program.children, found);
  }
}

std::string describe(std::span<const Backend> backends) {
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

std::vector<Backend> find_backends(std::span<const Program> roots, Signal signal) {
  std::vector<Backend> found;
  for (const auto& root : roots) collect_backends(root, {}, signal, found);
  return found;
}

std::vector<const Preset*> presets_in_use(std::span<const Program> roots) {
  std::vector<const Preset*> found;
  collect_presets(roots, found);
  return found;
}

bool stops_some_server(Signal signal) {
  return std::ranges::any_of(known_programs(), [&](const KnownProgram& row) {
    return row.preset != nullptr && row.preset->signal == signal;
  });
}

Choice choose_preset(std::span<const Program> roots, Sender sender, Signal signal) {
  constexpr const Preset& cautious = preset_named("auto");
  const auto backends = find_backends(roots, signal);
  Choice choice{.preset = cautious, .reason = describe(backends)};
  if (backends.empty()) return choice;
  const KnownProgram& known = *backends.front().program->known;
  const auto all = [&](const auto& holds) { return std::ranges::all_of(backends, holds); };
  if (known.preset == nullptr ||
      !all([&](const Backend& other) { return other.program->known->preset == known.preset; })) {
    return choice;
  }

  choice.preset = *known.preset;
  // Named explicitly, the older presets wait until the deadline for clients that never leave.
  choice.preset.wait_for = known.preset->wait_for.value_or(WaitFor::requests);
  const bool ours = sender == Sender::ebbtide && all(&Backend::takes_our_signal);
  if (ours && backends.size() == 1) choice.server = backends.front().program;
  // `run` waits for a server that its wrapper has abandoned. A container without `run` ends.
  const bool has_time = sender == Sender::ebbtide || all(&Backend::takes_top_signal);
  const bool is_worker = known.preset->wait_for == WaitFor::nothing;
  if (ours || is_worker || (known.finishes_on_term && has_time)) return choice;

  choice.preset.order = cautious.order;
  choice.preset.wait_for = cautious.wait_for;
  choice.reason += "; counting first, because it may get a signal that cuts its work";
  return choice;
}

}  // namespace ebbtide::recognition
