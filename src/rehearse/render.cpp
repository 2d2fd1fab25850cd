#include "ebbtide/rehearse/render.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "ebbtide/base/core/escape.hpp"
#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/report/json.hpp"

namespace ebbtide::rehearse {
namespace {

using report::Json;
using report::Screen;

constexpr std::size_t name_width = 9;
constexpr std::size_t widest_timeline = 68;
constexpr std::size_t widest_text = 80;

constexpr std::string_view bold = "1";
constexpr std::string_view dim = "2";
constexpr std::string_view red = "1;31";
constexpr std::string_view green = "32";

std::string styled(std::string_view text, std::string_view style, const Screen& screen) {
  return screen.colour ? fmt::format("\x1b[{}m{}\x1b[0m", style, text) : std::string{text};
}

std::string draw_name(const Run& run, const Screen& screen) {
  return styled(fmt::format("{:{}}", to_string(run.method), name_width), bold, screen);
}

/// What a cell of the timeline shows. Where several apply, the last one wins.
enum class Cell { gone, idle, served, failed };

std::string draw_cell(Cell cell, const Screen& screen) {
  if (cell == Cell::failed) return styled(screen.unicode ? "✗" : "X", red, screen);
  if (cell == Cell::served) return styled(screen.unicode ? "▆" : "=", green, screen);
  return cell == Cell::idle ? styled(screen.unicode ? "┄" : ".", dim, screen) : " ";
}

/// Maps the times from the start of the warm-up to `end` onto `width` cells.
struct Axis {
  Duration end;
  std::size_t width;

  std::size_t cell_at(Duration time) const {
    const auto clamped = std::clamp(time, -warm_up, end - 1ns);
    return static_cast<std::size_t>((clamped + warm_up) * width / (end + warm_up));
  }
};

std::string draw_row(const Run& run, Duration now, const Axis& axis, const Screen& screen) {
  std::vector cells(axis.width, Cell::gone);
  const auto mark = [&](Duration from, Duration to, Cell cell) {
    for (auto i = axis.cell_at(from); i <= axis.cell_at(to); ++i)
      cells[i] = std::max(cells[i], cell);
  };
  mark(-warm_up, run.ending ? run.ending->time : now, Cell::idle);
  for (const auto& request : run.requests) {
    if (request.failure || request.is_rejected()) {
      mark(request.end, request.end, Cell::failed);
    } else {
      mark(request.start, request.end, Cell::served);
    }
  }
  while (cells.back() == Cell::gone) cells.pop_back();
  auto row = draw_name(run, screen);
  for (const auto cell : cells) row += draw_cell(cell, screen);
  return row;
}

/// The line above the rows, which marks the stop, the balancer's lag, and the end of the axis.
std::string draw_axis(const Axis& axis, Duration lag) {
  const auto stop = name_width + axis.cell_at(0s);
  const auto let_go = name_width + axis.cell_at(lag);
  auto line = fmt::format("{:>{}}", "stop |", stop + 1);
  if (let_go > stop) line += fmt::format("{:>{}} balancer lets go", "|", let_go - stop);
  const auto end = format_duration(axis.end);
  const auto width = name_width + axis.width;
  if (line.size() + end.size() < width) line += fmt::format("{:>{}}", end, width - line.size());
  return line.substr(0, width);
}

std::string describe(const Ending& ending) {
  if (ending.ignored_signal) return "ignored its signal as PID 1, and got KILL";
  if (ending.crashed) return fmt::format("crashed with status {}", ending.status);
  if (ending.overdue) return "got KILL at the end of the grace period";
  if (ending.killed_by != no_signal) return "was killed by " + signal_name(ending.killed_by);
  return fmt::format("exited with status {}", ending.status);
}

std::string draw_totals(const Run& run, const Screen& screen) {
  const auto& ending = *run.ending;
  return fmt::format(
      "{}{:6}{}{:9.1f}  {}", draw_name(run, screen), run.requests.size(),
      styled(fmt::format("{:8}", run.failures()), run.failures() > 0 ? red : green, screen),
      to_seconds(ending.time),
      styled(describe(ending), ending.overdue || ending.crashed ? red : "0", screen));
}

void add_failures(Lines& lines, const Run& run, const Screen& screen) {
  auto name = to_string(run.method);
  for (const auto client : all_clients) {
    if (run.failures(client) == 0) continue;
    lines.push_back(
        fmt::format("{:{}}{:7}", std::exchange(name, ""), name_width, to_string(client)));
    for (const auto cause : all_causes) {
      const auto number = run.failures(client, cause);
      lines.back() +=
          number > 0 ? fmt::format("{:11}", number) : styled("          -", dim, screen);
    }
  }
}

void add_paragraph(Lines& lines, std::string_view text, const Screen& screen) {
  const auto width = std::min(screen.columns, widest_text);
  lines.resize(lines.size() + 2);
  for (const auto word : split(text, " ")) {
    if (!lines.back().empty() && lines.back().size() + 1 + word.size() >= width)
      lines.emplace_back();
    lines.back() += (lines.back().empty() ? "" : " ") + escape(word);
  }
}

Json to_json(const Run& run) {
  const auto& ending = *run.ending;
  report::Fields failures;
  for (const auto client : all_clients) {
    report::Fields causes;
    for (const auto cause : all_causes)
      causes.push_back({to_string(cause), run.failures(client, cause)});
    failures.push_back({to_string(client), Json::object(causes)});
  }
  return Json::object({{"name", to_string(run.method)},
                       {"sent", run.requests.size()},
                       {"failed", run.failures()},
                       {"seconds", to_seconds(ending.time)},
                       {"failures", Json::object(failures)},
                       {"status", ending.status},
                       {"killed", ending.overdue},
                       {"ignored_signal", ending.ignored_signal},
                       {"crashed", ending.crashed},
                       {"verdict", run.verdict},
                       {"summary", run.summary}});
}

}  // namespace

Lines render_timeline(std::span<const Run> runs, Duration now, const RehearsalOptions& options,
                      const Screen& screen) {
  if (runs.empty()) return {};
  // The axis is as long from the start as it will probably have to be, so that it seldom changes.
  auto last = std::max<Duration>(options.lag + 2s, options.plain_sleep);
  for (const auto& run : runs) last = std::max(last, run.ending ? run.ending->time : now);
  const Axis axis{
      std::chrono::floor<std::chrono::seconds>(last) + 1s,
      std::clamp(screen.columns, name_width + 2, name_width + widest_timeline) - name_width - 1};
  Lines lines{styled(draw_axis(axis, options.lag), dim, screen)};
  for (const auto& run : runs) lines.push_back(draw_row(run, now, axis, screen));
  lines.push_back(fmt::format("{:{}}{} served  {} failed  {} idle", "", name_width,
                              draw_cell(Cell::served, screen), draw_cell(Cell::failed, screen),
                              draw_cell(Cell::idle, screen)));
  lines.emplace_back();
  return lines;
}

Lines render_result(std::span<const Run> runs, std::span<const report::Advice> advice,
                    const Screen& screen) {
  Lines lines{styled("run        sent  failed  seconds  the server", dim, screen)};
  for (const auto& run : runs) lines.push_back(draw_totals(run, screen));
  Lines failures{
      "", styled("failed   clients    refused      reset  cut short        5xx", dim, screen)};
  for (const auto& run : runs) add_failures(failures, run, screen);
  if (failures.size() > 2) lines.insert(lines.end(), failures.begin(), failures.end());
  if (const auto& summary = runs.back().summary) {
    add_paragraph(lines, "ebbtide logged: " + *summary, screen);
  }
  for (const auto& piece : advice) add_paragraph(lines, piece.text, screen);
  return lines;
}

std::string render_json(std::span<const Run> runs, std::span<const report::Advice> advice,
                        const RehearsalOptions& options) {
  std::vector<Json> records;
  for (const auto& run : runs) records.push_back(to_json(run));
  std::vector<Json> names;
  std::vector<std::string> texts;
  for (const auto& piece : advice) {
    names.emplace_back(piece.name);
    texts.push_back(piece.text);
  }
  const auto sleep = advice.front().sleep;
  return Json::object({{"clean", is_clean(runs.back())},
                       {"runs", Json::array(records)},
                       {"advice", join(texts, " ")},
                       {"findings", Json::array(names)},
                       {"suggested_sleep", sleep ? Json{to_seconds(*sleep)} : Json{}},
                       {"pid_1", options.as_pid_1}})
      .text();
}

}  // namespace ebbtide::rehearse
