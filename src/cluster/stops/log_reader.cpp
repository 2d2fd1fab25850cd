#include "ebbtide/cluster/stops/log_reader.hpp"

#include <poll.h>

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/sys/fd.hpp"

namespace ebbtide::stops {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t longest_entry = std::size_t{64} << 20;
/// With these limits, the time for a line is linear in its length, whatever it holds.
constexpr int most_false_starts = 16;
constexpr int most_quotings = 3;

/// Returns the position just after the next line's kind, where its closing quote begins.
std::size_t find_kind(std::string_view text) {
  constexpr std::string_view opening = "\"ebbtide.";
  for (auto at = text.find(opening); at != npos; at = text.find(opening, at + 1)) {
    const auto end = text.find_first_of("\"\\", at + 1);
    if (end != npos && parse_line_kind(text.substr(at + 1, end - at - 1))) return end;
  }
  return npos;
}

/// The length of the object with which `text` begins, or npos if its braces do not close.
std::size_t object_length(std::string_view text) {
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') in_string = !in_string;
    if (c == '\\') ++at;
    if (c == '{' && !in_string) ++depth;
    if (c == '}' && !in_string && --depth == 0) return at + 1;
  }
  return npos;
}

/// Takes away one level of quoting, in which `mark` stands before each quote: a backslash in a JSON
/// string, or a second quote in CSV.
std::string unquote(std::string_view text, char mark) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char next = at + 1 < text.size() ? text[at + 1] : '\0';
    if (text[at] == mark && (next == '"' || next == mark)) ++at;
    plain += text[at];
  }
  return plain;
}

}  // namespace

void LogReader::feed(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto end = bytes.find('\n');
    append_or_drop(partial_, take_prefix(bytes, end));
    if (end == npos) return;
    bytes.remove_prefix(1);
    read_text_line(partial_);
    partial_.clear();
  }
}

void LogReader::finish() {
  if (!partial_.empty()) read_text_line(std::exchange(partial_, {}));
  if (!pieces_.empty()) read_entry(std::exchange(pieces_, {}));
  if (find_kind(indented_) != npos) note_problem("it is cut off");
}

Status LogReader::feed_from(int fd) {
  std::string buffer(std::size_t{64} << 10, '\0');
  for (;;) {
    const auto size = ::read(fd, buffer.data(), buffer.size());
    if (size == 0) return Done{};
    if (size > 0) {
      feed({buffer.data(), static_cast<std::size_t>(size)});
    } else if (errno == EAGAIN) {
      pollfd readable{fd, POLLIN, 0};
      ::poll(&readable, 1, -1);
    } else if (errno != EINTR) {
      return sys::system_error("");
    }
  }
}

/// A node's own file has lines such as `TIME stdout F TEXT`, with P for F if the text goes on.
void LogReader::read_text_line(std::string_view text) {
  ++text_lines_;
  if (contains(text, nul)) {
    return note_problem("it is not UTF-8 text; decompress it, or convert it with iconv");
  }
  auto rest = cut(text, ' ').second;
  const auto tag = take_prefix(rest, sizeof "stdout F " - 1);
  if (tag == "stdout P ") return append_or_drop(pieces_, rest);
  if (tag == "stdout F ") return read_entry(std::exchange(pieces_, {}).append(rest));
  read_entry(without_bom(text));
}

void LogReader::read_entry(std::string_view text) {
  if (indented_.empty() && trim(text) != "{") return search_text(text, 0);
  // An object as jq prints it ends at the closing brace that is below its opening one.
  append_or_drop(indented_, text);
  if (trim(text).starts_with('}') && text.find('}') == indented_.find('{')) {
    search_text(std::exchange(indented_, {}), 0);
  }
}

/// Reads each outermost JSON object that holds a line's kind.
void LogReader::search_text(std::string_view text, int quotings) {
  // Most lines are a prefix and one object, and need no search for its end.
  auto kind = find_kind(text);
  if (const auto start = text.find('{'); kind != npos && start < kind) {
    const auto object = kube::Value::parse(text.substr(start));
    if (object) return search_value(*object, quotings);
  }
  for (; kind != npos; kind = find_kind(text)) {
    auto start = text.find('{');
    std::size_t end = 0;
    for (int false_starts = 0; start < kind && end == 0 && false_starts < most_false_starts;) {
      const auto length = object_length(text.substr(start));
      if (length != npos && start + length < kind) {
        start = text.find('{', start + length);
      } else if (const auto object = kube::Value::parse(text.substr(start, length))) {
        search_value(*object, quotings);
        end = start + length;
      } else {
        ++false_starts;
        start = text.find('{', start + 1);
      }
    }
    if (end == 0) {
      const bool quoted = text[kind] == '\\' || text.substr(kind).starts_with(R"("")");
      if (!quoted || quotings == most_quotings) return note_problem("it is cut off");
      return search_text(unquote(text, text[kind]), quotings + 1);
    }
    text.remove_prefix(end);
  }
}

void LogReader::search_value(const kube::Value& value, int quotings) {
  if (const auto kind = parse_line_kind(value["kind"].text())) {
    const auto line = read_line(*kind, value);
    if (!line) return note_problem(line.error());
    ++lines_found_;
    return on_line_(*line);
  }
  if (quotings < most_quotings) search_text(value.text(), quotings + 1);
  for (const auto& item : value.items()) search_value(item, quotings);
  // A store may keep its own parsed copy beside the raw line. That copy can have lost fields, so
  // the raw line is preferred.
  const auto members = value.members();
  const auto is_raw = [](const auto& member) { return find_kind(member.second.text()) != npos; };
  const bool has_raw = std::ranges::any_of(members, is_raw);
  for (const auto& member : members) {
    if (!has_raw || is_raw(member)) search_value(member.second, quotings);
  }
}

void LogReader::append_or_drop(std::string& buffer, std::string_view text) {
  buffer += text;
  if (buffer.size() <= longest_entry) return;
  buffer.clear();
  note_problem("it is longer than 64 MiB; export one record on each line");
}

void LogReader::note_problem(std::string_view problem) {
  if (unreadable_++ == 0) first_problem_ = fmt::format("line {}: {}", text_lines_, problem);
}

}  // namespace ebbtide::stops
