#include "ebbtide/stop/databases/postgres.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/sys/network.hpp"
#include "ebbtide/base/sys/process.hpp"
#include "ebbtide/stop/databases/postgres_title.hpp"

namespace ebbtide::databases {
namespace {

using Kind = sys::Scope::Kind;

std::string title_of(pid_t pid) {
  return std::string{cut(sys::read_proc(pid, "cmdline"), '\0').first};
}

/// An idle session wakes only when its client sends something, and then goes to sleep again.
std::uint64_t progress_in(std::string_view status) {
  const auto sleeps = sys::status_field(status, "voluntary_ctxt_switches");
  return parse_integer<std::uint64_t>(sleeps).value_or(0);
}

/// A title has only the room of the command line and the environment that it replaces. With very
/// little, `idle in transaction` could be cut to `idle`.
std::size_t read_title_limit(pid_t pid) {
  constexpr std::size_t arguments_start = 45;  // Counted from the field after the name.
  constexpr std::size_t environment_end = 48;
  const auto stat = sys::read_proc(pid, "stat");
  const auto fields = split(std::string_view{stat}.substr(stat.rfind(')') + 1), blanks);
  const auto address = [&](std::size_t field) {
    return field < fields.size() ? parse_integer<std::size_t>(fields[field]).value_or(0) : 0;
  };
  const auto room = address(environment_end) - address(arguments_start);
  // PostgreSQL leaves the last two bytes empty. Another user's addresses read as 0.
  return room > 2 ? room - 2 : std::numeric_limits<std::size_t>::max();
}

}  // namespace

/// Once the server has been seen, only processes that are new since the last look are read. So are
/// orphans, which have another parent now: the stop signal kills a script that the server is under.
void Postgres::list_processes() {
  processes_ = sys::list_processes([this](pid_t pid, std::uint64_t folder, const auto& listed) {
    const auto* const known = title_limit_ > 0 ? sys::find_process(processes_, pid) : nullptr;
    const bool is_unchanged = known != nullptr && known->folder == folder &&
                              (known->parent == 0 || sys::find_process(listed, known->parent));
    return is_unchanged ? known : nullptr;
  });
}

sys::ProcessTable Postgres::server_processes() const {
  auto found =
      scope_.kind == Kind::visible
          ? processes_
          : sys::descendants_of(processes_, scope_.kind == Kind::tree ? scope_.root : ::getpid());
  std::erase_if(found, [this](const auto& process) {
    // A pod with hostPID also sees the servers of other pods.
    return (process.name != "postgres" && process.name != "postmaster") ||
           (scope_.kind == Kind::visible && !sys::Network{process.pid}.is_ours());
  });
  return found;
}

void Postgres::look(Callback<ClientSessions> done) {
  if (scope_.kind == Kind::none) return done(Error{"no server is named; give --pid or --pidfile"});
  list_processes();
  session_processes_.clear();
  done(read_sessions(server_processes()));
}

Result<ClientSessions> Postgres::read_sessions(const sys::ProcessTable& processes) {
  using enum PostgresActivity;
  ClientSessions sessions;
  for (const auto& process : processes) {
    const auto title = title_of(process.pid);
    auto activity = read_postgres_title(title);
    // After the last file, the backup's client stays connected until it has streamed the log too.
    if (activity == base_backup) backups_.insert({process.pid, process.start});
    if (activity == background && backups_.contains({process.pid, process.start})) {
      activity = base_backup;
    }
    if (activity != none) {
      if (title_limit_ == 0) title_limit_ = read_title_limit(process.pid);
      if (title.size() >= title_limit_) {
        return Error{"PostgreSQL's process titles are cut off; give it a larger environment"};
      }
    }
    // A connection has no title until its client begins to log in, and so has no work to lose.
    if (activity == background || activity == none) continue;

    const bool may_rest = activity == idle || activity == unstated;
    const auto status = may_rest ? sys::read_proc(process.pid, "status") : "";
    // A session that is starting has no activity in its title either, but does not sleep.
    if (activity == unstated && sys::status_field(status, "State").starts_with('S') &&
        title_of(process.pid) == title) {
      return Error{"PostgreSQL's process titles are off; set update_process_title = on"};
    }
    sessions.push_back({.id = static_cast<SessionId>(process.pid),
                        .in_transaction = activity != idle,
                        .progress = progress_in(status),
                        .is_backup = activity == base_backup});
    session_processes_.push_back(process);
  }
  if (title_limit_ == 0) return Error{"/proc shows no process of PostgreSQL"};
  return sessions;
}

Result<std::vector<SessionId>> Postgres::terminate(const ClientSessions& idle) const {
  std::vector<SessionId> ended;
  for (const auto& session : idle) {
    const auto* const info = sys::find_process(processes_, static_cast<pid_t>(session.id));
    const auto process = info != nullptr ? sys::Process::open(*info) : std::nullopt;
    if (!process) continue;
    // Its pool may have checked it since the last look, and would then be about to use it. A
    // session that never rests leaves no time for this look.
    if (session.has_rested() &&
        progress_in(sys::read_proc(info->pid, "status")) != session.progress)
      continue;
    // Nothing may come between this look and the signal, since a transaction can begin at any time.
    if (read_postgres_title(title_of(info->pid)) != PostgresActivity::idle) continue;
    const int error = process->send(SIGTERM);
    if (error == 0) ended.push_back(session.id);
    if (error == EPERM) {
      return Error{fmt::format("process {} belongs to another user", info->pid)};
    }
  }
  return ended;
}

}  // namespace ebbtide::databases
