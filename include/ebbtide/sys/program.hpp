#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ebbtide/core/words.hpp"
#include "ebbtide/sys/loop.hpp"
#include "ebbtide/sys/reaper.hpp"

namespace ebbtide::sys {

struct ProgramOptions {
  std::optional<Duration> timeout;
  /// Collect up to this many bytes of its standard output; more is a failure. With 0, the output
  /// goes to our standard error, so that it never mixes with a result.
  std::size_t capture = 0;
  /// Keep its standard error out of our log, and quote the start of it if the program fails.
  bool quote_errors = false;
  /// `NAME=value` entries, added to our environment.
  std::vector<std::string> environment;
  /// Leave it our process group and standard input, so that it can ask the user something.
  bool interactive = false;
};

/// One run of a helper program, with no shell and without blocking the loop. A time-out, or
/// destroying this while it runs, kills the program with its process group.
class Program {
 public:
  /// Gets the captured output if the program exited with 0, else what went wrong. Called once,
  /// from the loop; it may destroy the Program.
  using Callback = std::function<void(Result<std::string>)>;

  Program(Loop& loop, Reaper& reaper, const CommandLine& command, const ProgramOptions& options,
          Callback done);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

 private:
  /// Our end of one of the program's outputs.
  struct Capture {
    /// Returns the program's end.
    Fd open();
    /// Takes what is waiting, and keeps little more than `limit`.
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
  pid_t pid_ = -1;
  Capture output_;
  Capture errors_;
  Ticket timer_;
};

}  // namespace ebbtide::sys
