#include "ebbtide/report/log.hpp"

#include <fmt/format.h>

#include "ebbtide/core/escape.hpp"
#include "ebbtide/core/exit.hpp"
#include "ebbtide/sys/clock.hpp"
#include "ebbtide/sys/files.hpp"

namespace ebbtide::report {
namespace {

/// How long an exit waits for a log reader that is behind.
constexpr Duration last_words = 100ms;

const char* level_name(LogLevel level) {
  switch (level) {
    case LogLevel::debug:
      return "debug";
    case LogLevel::info:
      return "info";
    case LogLevel::warn:
      return "warn";
    case LogLevel::error:
      break;
  }
  return "error";
}

std::string timestamp() {
  const auto time = sys::read_clock(CLOCK_REALTIME);
  const std::time_t seconds = time / 1s;
  std::tm utc{};
  ::gmtime_r(&seconds, &utc);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", utc.tm_year + 1900,
                     utc.tm_mon + 1, utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec,
                     time % 1s / 1ms);
}

}  // namespace

Log::~Log() {
  try {
    if (mirror_) mirror_->flush(last_words);
    errors_.flush(last_words);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): there is nowhere to tell.
  }
}

void Log::mirror_to(sys::Fd output) {
  mirror_fd_ = std::move(output);
  mirror_.emplace(mirror_fd_.get());
}

void Log::write(LogLevel level, std::string_view event, std::string_view message,
                const Fields& fields) noexcept {
  if (level < options_.level) return;
  try {
    const auto line = format(level, event, message, fields);
    if (mirror_) mirror_->write(line);
    errors_.write(line);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a lost line stops nothing.
  }
}

std::string Log::format(LogLevel level, std::string_view event, std::string_view message,
                        const Fields& fields) const {
  if (options_.format == LogFormat::text) {
    // A summary begins with its outcome, whatever its level.
    const bool marked = level == LogLevel::warn && event != "summary";
    return fmt::format("ebbtide: {}{}\n", marked ? "warning: " : "", escape(message));
  }
  Fields line{{"time", timestamp()},
              {"level", level_name(level)},
              {"event", event},
              {"message", escape(message)}};
  line.insert(line.end(), fields.begin(), fields.end());
  return Json::object(line).text() + "\n";
}

void print_result(std::string_view text) {
  or_fatal(sys::write_all(STDOUT_FILENO, std::string{text} + "\n"), ExitCode::failed,
           "cannot write to standard output");
}

}  // namespace ebbtide::report
