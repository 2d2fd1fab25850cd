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
    visit(root);
    return std::move(found_);
  }

 private:
  void visit(const Program& program) {
    const Signal signal = method_.signal_for(program);
    const Role role = program.role();
    if ((role == Role::launcher || role == Role::init) && !program.children.empty()) {
      found_.bypassed.push_back({program.process, signal});
      // It may go on to another command, as npm does after `prestart`.
      found_.uncertain = true;
      for (const auto& child : program.children) visit(child);
      return;
    }
    found_.now.push_back({program.process, signal});
    if (role == Role::shell) return visit_commands(program, signal);
    if (role == Role::server || role == Role::helper || !program.may_handle(signal)) return;
    // Any other program with a handler may forward the signal and exit. One with a TCP socket is
    // more likely a server than a launcher, and so is expected to signal only its own workers.
    for (const auto& child : program.children) {
      if (!program.uses_tcp || child.process.name == program.process.name) {
        defer(child, program, signal);
      }
    }
  }

  void visit_commands(const Program& shell, Signal signal) {
    std::vector<const Program*> commands;
    for (const auto& child : shell.children) {
      if (child.reads_pipeline) {
        found_.deferred.push_back({.process = child.process, .reads_pipeline = true});
      } else {
        commands.push_back(&child);
      }
    }
    const bool first = attempt_ == Attempt::first;
    const bool traps = shell.may_trap(signal) && (shell.handled || first);
    found_.uncertain |= !shell.handled;
    for (const auto* const command : commands) {
      // The foreground command is the one that started last. Later on, it is the trap's own.
      const bool blocks_trap = first && shell.waits_for_foreground && command == commands.back();
      traps && !blocks_trap ? defer(*command, shell, signal) : visit(*command);
    }
  }

  /// A program with no handler is not deferred: had it got the signal, it would be dead.
  void defer(const Program& program, const Program& forwarder, Signal signal) {
    if (program.may_handle(signal) || program.reads_pipeline) {
      const bool unseen = !forwarder.handled && !program.reads_pipeline;
      found_.deferred.push_back(
          {program.process, unseen ? forwarder.process.pid : 0, program.reads_pipeline});
    }
    for (const auto& child : program.children) defer(child, forwarder, signal);
  }

  const StopMethod& method_;
  Attempt attempt_;
  Recipients found_;
};

}  // namespace

Signal StopMethod::signal_for(const Program& program) const {
  if (!per_server) return signal;
  if (program.role() == Role::server) return program.known->preset->signal;
  const bool wraps_one = program.role() == Role::group_init && program.children.size() == 1;
  return wraps_one ? signal_for(program.children.front()) : signal;
}

Recipients find_recipients(const Program& root, const StopMethod& method, Attempt attempt) {
  return Search{method, attempt}.from(root);
}

std::vector<Recipient> find_leading_proxies(std::span<const Program> roots,
                                            const StopMethod& method) {
  std::vector<Recipient> proxies;
  if (!method.proxies_first) return proxies;
  const auto backends = recognition::find_backends(roots, method.signal);
  for (const auto& backend : backends) {
    if (!backend.program->known->is_proxy) continue;
    if (!backend.takes_our_signal) return {};
    proxies.push_back({backend.program->process, method.signal_for(*backend.program)});
  }
  if (proxies.size() == backends.size()) proxies.clear();
  return proxies;
}

Instant end_of_deferral(const Timing& timing, std::optional<Instant> requested_at, Instant now) {
  return std::max(now + timing.exit_timeout / 2,
                  requested_at ? *requested_at + timing.deadline : now);
}

Instant end_of_leftovers(const Timing& timing, std::optional<Instant> requested_at, Instant now) {
  return requested_at ? *requested_at + timing.end() : now + timing.exit_timeout;
}

}  // namespace ebbtide::init
