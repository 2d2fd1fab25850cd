#include "ebbtide/cluster/stops/report_input.hpp"

#include <fcntl.h>

#include <fmt/core.h>

#include "ebbtide/base/core/exit.hpp"
#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/sys/files.hpp"
#include "ebbtide/base/sys/loop.hpp"
#include "ebbtide/cluster/stops/log_reader.hpp"
#include "ebbtide/cluster/stops/record.hpp"

namespace ebbtide::stops {

void ReportInput::read(const std::string& path) {
  is_directory(path) ? read_directory(path) : read_file(path, Change::none);
}

void ReportInput::read_directory(const std::string& path) {
  // The heartbeat is read first, so that every line which it counts is there to be read.
  const auto heartbeat = heartbeat_path(path);
  read_file(heartbeat, Change::deleting);
  const auto files = files_in(path);
  std::string_view newest;
  for (const auto& file : files) {
    if (number_of_file(file)) newest = file;
  }
  for (const auto& file : files) {
    if (file != heartbeat) read_file(file, file == newest ? Change::appending : Change::deleting);
  }
  for (const auto& inner : files_in(path, S_IFDIR)) {
    if (base_name(inner) == "lost+found") continue;
    log_.warn("not_read", inner + " is a directory, and was not read; name it too");
  }
}

void ReportInput::read_file(const std::string& path, Change change) {
  const auto name = path == "-" ? "standard input" : path;
  const sys::Fd file{path == "-" ? ::dup(STDIN_FILENO)
                                 : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file && change != Change::none && errno == ENOENT) return;
  if (!file) throw Fatal(ExitCode::failed, sys::system_error("cannot read " + name).message);
  LogReader reader{[this](const WatchLine& line) { ledger_.add(line); }};
  or_fatal(reader.feed_from(file.get()), ExitCode::failed, "cannot read " + name);
  auto unreadable = reader.unreadable();
  reader.finish();
  // A line is not in the record until it is whole. No heartbeat counts it before that, and after a
  // crash the next watcher writes it again.
  if (change != Change::appending) unreadable = reader.unreadable();
  unreadable_ += unreadable;
  if (unreadable > 0 && !problem_) {
    problem_ = fmt::format("cannot read {}: {}", name, reader.first_problem());
  } else if (reader.lines_found() == 0 && reader.saw_text()) {
    log_.warn("no_records", name + " has no line from `ebbtide stops watch`");
  }
}

bool is_directory(const std::string& path) { return static_cast<bool>(sys::Directory{path}); }

void await_heartbeat(const std::string& directory, kube::Timestamp time) {
  if (!has_a_watcher(directory)) return;
  bool has_come = false;
  LogReader reader{[&](const WatchLine& line) { has_come = line.time > time; }};
  sys::Loop loop;
  for (const auto limit = loop.now() + 30s; !has_come && loop.now() < limit;) {
    loop.run_once(loop.now() + 100ms);
    if (const auto text = sys::read_file(heartbeat_path(directory))) reader.feed(*text);
  }
}

}  // namespace ebbtide::stops
