#include "ebbtide/cli/parsers.hpp"

#include "ebbtide/core/text.hpp"

namespace ebbtide::cli {

Result<std::string> parse_text(std::string_view text) { return std::string{text}; }
std::string show_text(const std::string& text) { return text; }

Result<bool> parse_boolean(std::string_view text) {
  const auto word = to_lower(text);
  if (word == "true" || word == "1" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "0" || word == "no" || word == "off") return false;
  return Error{"write true or false"};
}

Result<Duration> parse_period(std::string_view text) {
  auto duration = parse_duration(text);
  if (duration && *duration < 1ms) return Error{"it is too short; give at least 1ms"};
  return duration;
}

std::string show_duration(const Duration& duration) { return format_duration(duration); }

std::string redact_arguments(std::string_view command) {
  const std::string program{take_word(command)};
  return trim(command).empty() ? program : program + " ...";
}

}  // namespace ebbtide::cli
