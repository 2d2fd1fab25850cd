#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "ebbtide/cluster/stops/line.hpp"

namespace ebbtide::stops {

/// Finds the watcher's lines in a log, whatever a container runtime or a log store has put around
/// them: a prefix, an enclosing object, quoting as a JSON string or a CSV cell, or indentation.
class LogReader {
 public:
  explicit LogReader(std::function<void(const WatchLine&)> on_line)
      : on_line_(std::move(on_line)) {}

  /// Takes the next bytes, which may end anywhere.
  void feed(std::string_view bytes);
  /// Reads a last line that has no line feed.
  void finish();
  /// Feeds all that `fd` has.
  Status feed_from(int fd);

  bool saw_text() const { return text_lines_ > 0; }
  std::uint64_t lines_found() const { return lines_found_; }
  /// How many parts of the input could not be read.
  std::uint64_t unreadable() const { return unreadable_; }
  /// Where the first of those was, and what was wrong with it.
  const std::string& first_problem() const { return first_problem_; }

 private:
  void read_text_line(std::string_view text);
  void read_entry(std::string_view text);
  void search_text(std::string_view text, int quotings);
  void search_value(const kube::Value& value, int quotings);
  void append_or_drop(std::string& buffer, std::string_view text);
  void note_problem(std::string_view problem);

  std::function<void(const WatchLine&)> on_line_;
  std::string partial_;   ///< The start of a line whose end has not come yet.
  std::string pieces_;    ///< The start of a line that a container runtime has split.
  std::string indented_;  ///< The lines so far of an object that is spread over several.
  std::uint64_t text_lines_ = 0;
  std::uint64_t lines_found_ = 0;
  std::uint64_t unreadable_ = 0;
  std::string first_problem_;
};

}  // namespace ebbtide::stops
