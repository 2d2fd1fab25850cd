#include "ebbtide/init/recipients.hpp"

#include <algorithm>

#include "ebbtide/recognition/choice.hpp"

namespace ebbtide::init {
namespace {

using recognition::Program;
using recognition::Role;

/// One walk down a tree of programs.
class Search {
 public:
  Search(const StopMethod& method, Attempt attempt) : method_(method), attempt_(attempt) {}

  Recipients from(const Program& root) && {
    visit(root, 0);
    return std::move(found_);
  }

 private:
  /// `launcher` is the topmost of the launchers that are directly above `program`, or 0.
  void visit(const Program& program, pid_t launcher) {
    const auto signals = method_.signals_for(program);
    const Role role = program.role();
    if ((role == Role::launcher || role == Role::init) && !program.children.empty()) {
      found_.bypassed.push_back({program.process, signals});
      // It may go on to another command, as npm does after `prestart`.
      found_.uncertain = true;
      for (const auto& child : program.children) {
        visit(child, launcher != 0 ? launcher : program.process.pid);
      }
      return;
    }
    found_.now.push_back({program.process, signals});
    const Signal signal = signals.first;
    Deferred terms{.is_relayed = launcher != 0};
    if (!program.handled || (role == Role::shell && program.traps_exit())) {
      terms.unless_killed = launcher != 0 ? launcher : program.process.pid;
    }
    if (role == Role::shell) return visit_commands(program, signal, terms);
    if (role == Role::server || role == Role::helper) return;
    // Any other program with a handler may forward the signal and exit. One with a TCP socket is
    // more likely a server than a launcher, and so is expected to signal only its own workers.
    for (const auto& child : program.children) {
      if (role == Role::spawner) {
        visit(child, 0);
      } else if (program.may_handle(signal) &&
                 (!program.uses_tcp || child.process.name == program.process.name)) {
        defer(child, signal, terms);
      }
    }
  }

  void visit_commands(const Program& shell, Signal signal, const Deferred& terms) {
    std::vector<const Program*> commands;
    for (const auto& child : shell.children) {
      if (child.reads_pipeline) {
        found_.deferred.push_back({.process = child.process, .reads_pipeline = true});
      } else {
        commands.push_back(&child);
      }
    }
    const bool first = attempt_ == Attempt::first;
    found_.uncertain |= !shell.handled;
    for (const auto* const command : commands) {
      const bool traps = shell.may_forward(signal, *command) && (shell.handled || first);
      // The foreground command is the one that started last. Later on, it is the trap's own.
      const bool blocks_trap = first && shell.waits_for_foreground && command == commands.back();
      traps && !blocks_trap ? defer(*command, signal, terms) : visit(*command, 0);
    }
  }

  /// A program with no handler is not deferred: had it got the signal, it would be dead.
  void defer(const Program& program, Signal signal, const Deferred& terms) {
    if (program.reads_pipeline) {
      found_.deferred.push_back({.process = program.process, .reads_pipeline = true});
    } else if (program.may_handle(signal)) {
      found_.deferred.push_back({program.process, terms.unless_killed, terms.is_relayed});
    }
    for (const auto& child : program.children) defer(child, signal, terms);
  }

  const StopMethod& method_;
  Attempt attempt_;
  Recipients found_;
};

}  // namespace

StopMethod StopMethod::for_request(const SignalRules& rules, Signal request) {
  if (rules.overrides_preset(request)) return {rules.stop_signal(request)};
  if (!rules.requests_stop(request)) return {rules.stop_signal(SIGTERM)};
  // The request may be the preset's signal too, as an image's STOPSIGNAL.
  return {rules.stop_signal(request), request == rules.preset_signal ? SIGTERM : request};
}

StopSignals StopMethod::signals_for(const Program& program) const {
  if (program.role() == Role::shell) return {shell_signal()};
  if (!per_server) return {program.may_handle(signal) ? signal : plain};
  if (program.role() == Role::server) return program.stop_signals(plain);
  const bool wraps_one = program.role() == Role::group_init && program.children.size() == 1;
  return wraps_one ? signals_for(program.children.front()) : StopSignals{plain};
}

Recipients find_recipients(const Program& root, const StopMethod& method, Attempt attempt) {
  return Search{method, attempt}.from(root);
}

std::vector<Recipient> find_leading_proxies(std::span<const Program> roots,
                                            const StopMethod& method) {
  std::vector<Recipient> proxies;
  if (!method.proxies_first) return proxies;
  const auto backends = recognition::find_backends(roots, method.shell_signal());
  for (const auto& backend : backends) {
    if (!backend.program->known->is_proxy) continue;
    if (!backend.takes_our_signal) return {};
    proxies.push_back({backend.program->process, method.signals_for(*backend.program)});
  }
  if (proxies.size() == backends.size()) proxies.clear();
  return proxies;
}

}  // namespace ebbtide::init
