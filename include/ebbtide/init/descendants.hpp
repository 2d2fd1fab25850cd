#pragma once

#include <functional>
#include <list>
#include <vector>

#include "ebbtide/init/options.hpp"
#include "ebbtide/init/process_reader.hpp"
#include "ebbtide/init/recipients.hpp"
#include "ebbtide/sys/process.hpp"
#include "ebbtide/sys/reaper.hpp"

namespace ebbtide::init {

/// Sends stop signals to our descendants, and remembers who has had one, so that no process gets
/// two. recipients.hpp makes the decisions. Functions that send return the signals that they sent.
class Descendants {
 public:
  using Sent = std::vector<Recipient>;

  /// `proxies_exited` is called when the processes that were held back can be signalled.
  Descendants(sys::Loop& loop, const sys::Reaper& reaper, const ProcessReader& processes,
              const Options& options, std::function<void()> proxies_exited);

  /// The trees of our children, which are the command and the orphans that we have adopted. The
  /// programs that ebbtide runs for itself, such as --count-exec, are left out.
  std::vector<recognition::Program> snapshot() const;

  /// Signals the child, which must not have been reaped, or the programs that it wraps. If proxies
  /// go first, only they are signalled, and the caller must call again once they have exited.
  Sent stop_child(pid_t child, const StopMethod& method, Attempt attempt);
  /// Signals each of our children that has neither had the signal nor been deferred.
  Sent stop_leftovers(pid_t child_group, const StopMethod& method);
  /// Sends --notify-signal to the known servers, or else to the programs that do the work. Their
  /// wrappers get none, because a signal such as TSTP or USR1 would suspend or kill them.
  Sent notify(pid_t child, Signal signal) const;
  /// Sends `signal` to the child and to all that have had the stop signal. If the child has exited,
  /// pass -1, and all our children get it instead.
  Sent signal_again(pid_t child, Signal signal);

  /// Call it when a child was killed by a signal, which shows that it had no handler.
  void note_killed(pid_t pid);
  /// From now on, processes that were deferred or held back are signalled like any other.
  void end_deferral();

  bool child_is_signalled() const { return child_signalled_; }
  /// Whether `stop_child` may have missed a program, and should get a last attempt.
  bool is_uncertain() const { return uncertain_; }
  /// Our children that are deferred because their parent may have signalled them.
  sys::ProcessTable deferred_leftovers() const;
  /// Whether we have any child but our own helper programs. Without /proc, we assume so.
  bool any_left() const;

 private:
  /// A proxy that has had its signal, and whose exit is awaited.
  struct Proxy {
    Proxy(sys::Loop& loop, sys::Process opened, sys::Loop::Callback exited)
        : process(std::move(opened)), watch(loop, process, std::move(exited)) {}
    sys::Process process;
    sys::ExitWatch watch;
  };

  sys::ProcessTable children_in(const sys::ProcessTable& table) const;
  Sent stop_proxies(const std::vector<Recipient>& proxies, pid_t child);
  bool awaits_proxies() const;
  void stop_group(const sys::ProcessTable& table, const Recipients& recipients, pid_t child,
                  Signal signal, Sent& sent);
  void stop_each(const Recipients& recipients, pid_t child, Sent& sent);
  int send_once(const Recipient& recipient, pid_t child, Sent& sent);
  int send(const Recipient& recipient, bool is_child, bool group, Sent& sent) const;
  bool is_signalled(const sys::ProcessInfo& process) const;
  bool is_deferred(const sys::ProcessInfo& process) const;

  sys::Loop& loop_;
  const sys::Reaper& reaper_;
  const ProcessReader& processes_;
  const Options& options_;
  std::function<void()> proxies_exited_;
  sys::ProcessTable signalled_;
  std::vector<Deferred> deferred_;
  std::list<Proxy> proxies_;
  bool began_ = false;
  bool uncertain_ = false;
  bool child_signalled_ = false;
  bool group_signalled_ = false;
};

}  // namespace ebbtide::init
