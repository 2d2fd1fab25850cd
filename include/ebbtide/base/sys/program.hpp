#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ebbtide/base/core/words.hpp"
#include "ebbtide/base/sys/loop.hpp"
#include "ebbtide/base/sys/reaper.hpp"

namespace ebbtide::sys {

struct ProgramOptions {
  std::optional<Duration> timeout;  ///< The program is killed when it has run this long.
  /// Collect up to this many bytes of its standard output; more is a failure. With 0, the output
  /// goes to our standard error, so that it never mixes with a result.
  std::size_t capture = 0;
  /// Keep its standard error out of our log, and quote the start of it if the program fails.
  bool quote_errors = false;
  /// `NAME=value` entries, added to our environment.
  std::vector<std::string> environment;
  /// Run it in our process group and with our standard input, so that it can prompt the user.
  bool interactive = false;
  /// After its exit, wait until its children have closed the captured output too, as a shell does.
  bool reads_to_end = false;
};

/// One run of a helper program, with no shell and without blocking the loop. A time-out, or
/// destroying this while it runs, kills the program with its process group.
class ProgramRun {
 public:
  /// Gets the captured output if the program exited with 0, else what went wrong. Called once,
  /// from the loop; it may destroy the ProgramRun.
  using Callback = std::function<void(Result<std::string>)>;

  ProgramRun(Loop& loop, Reaper& reaper, const CommandLine& command, const ProgramOptions& options,
             Callback done);
  ProgramRun(ProgramRun&&) = delete;
  ~ProgramRun();

  /// Sends TERM to the program's process group. The callback then waits for the whole group, since
  /// a shell dies of TERM at once while the command that it started may still be cleaning up.
  void terminate();

  /// For the callback: the code with which it exited, unless it never started or was killed.
  std::optional<int> exit_code() const { return exit_code_; }
  /// For the callback: what it printed, if its exit code is not 0.
  std::string_view output_of_failure() const { return output_.text; }

 private:
  /// The reading end of a pipe from the program's standard output or error.
  struct Capture {
    /// Creates the pipe, and returns the end that the program writes to.
    Fd open();
    /// Empties the pipe. Once `text` is longer than `limit`, further output is discarded.
    void read(std::size_t limit);

    std::string text;
    Fd pipe;
    Ticket reader;
  };

  Status start(const CommandLine& command, const ProgramOptions& options);
  bool read_output();
  void exited(WaitStatus status);
  void kill();
  void finish(Result<std::string> result);

  Loop& loop_;
  Reaper& reaper_;
  Callback done_;
  std::string name_;
  std::size_t capture_;
  bool own_group_;
  bool reads_to_end_;
  pid_t pid_ = -1;
  pid_t terminated_group_ = -1;
  std::optional<int> exit_code_;
  Capture output_;
  Capture errors_;
  Ticket timer_;
  Ticket group_poll_;
};

}  // namespace ebbtide::sys
