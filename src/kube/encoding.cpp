#include "ebbtide/kube/encoding.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "ebbtide/core/text.hpp"

namespace ebbtide::kube {
namespace {

/// Whether `text` is `shape`, in which 0 stands for any digit.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::equal(text.begin(), text.end(), shape.begin(), shape.end(), [](char c, char wanted) {
    return wanted == '0' ? c >= '0' && c <= '9' : c == wanted;
  });
}

unsigned number_at(std::string_view text, std::size_t start, std::size_t length = 2) {
  return parse_integer<unsigned>(text.substr(start, length)).value_or(0);
}

/// Reads the hours at `start`, and the minutes at the end of `text`.
std::chrono::minutes clock_at(std::string_view text, std::size_t start) {
  return std::chrono::minutes{number_at(text, start) * 60 + number_at(text, text.size() - 2)};
}

}  // namespace

std::optional<Timestamp> parse_timestamp(std::string_view text) {
  using namespace std::chrono;
  constexpr std::string_view shape = "0000-00-00T00:00:00";
  const auto head = take_prefix(text, shape.size());
  if (!has_shape(head, shape) && !has_shape(head, "0000-00-00 00:00:00")) return std::nullopt;
  const year_month_day date{year{static_cast<int>(number_at(head, 0, 4))},
                            month{number_at(head, 5)}, day{number_at(head, 8)}};
  if (!date.ok()) return std::nullopt;
  const Timestamp local =
      sys_days{date} + clock_at(head.substr(0, 16), 11) + seconds{number_at(head, 17)};

  if (text.starts_with('.')) take_prefix(text, text.find_first_not_of("0123456789", 1));
  if (text == "Z") return local;
  if (has_shape(text, "+00:00") || has_shape(text, "+0000")) return local - clock_at(text, 1);
  if (has_shape(text, "-00:00") || has_shape(text, "-0000")) return local + clock_at(text, 1);
  return std::nullopt;
}

std::string format_timestamp(Timestamp time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date{day};
  const auto second = (time - day).count();
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", int{date.year()},
                     unsigned{date.month()}, unsigned{date.day()}, second / 3600, second / 60 % 60,
                     second % 60);
}

std::optional<std::string> decode_base64(std::string_view text) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  while (text.ends_with('=')) text.remove_suffix(1);
  if (text.size() % 4 == 1) return std::nullopt;
  std::string bytes;
  std::size_t pending = 0;
  unsigned bits = 0;
  for (const char c : text) {
    const auto digit = digits.find(c);
    if (digit == std::string_view::npos) return std::nullopt;
    pending = pending << 6U | digit;
    bits += 6;
    if (bits < 8) continue;
    bits -= 8;
    bytes += static_cast<char>(pending >> bits & 0xffU);
  }
  return bytes;
}

}  // namespace ebbtide::kube
