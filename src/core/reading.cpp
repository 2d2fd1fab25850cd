#include "ebbtide/core/reading.hpp"

#include <cmath>
#include <cstdlib>

#include "ebbtide/core/escape.hpp"
#include "ebbtide/core/text.hpp"

namespace ebbtide {

Reading parse_count(std::string_view text) {
  const std::string number{trim(text)};
  const auto refusal = [&](const char* why) { return Error{excerpt(number) + why}; };
  // strtod alone would also take hexadecimal, NaN and infinity.
  if (number.empty() || number.find_first_not_of("0123456789.eE+-") != std::string::npos) {
    return refusal(" is not a number");
  }
  char* end = nullptr;
  errno = 0;
  const double value = std::strtod(number.c_str(), &end);
  if (*end != '\0') return refusal(" is not a number");
  if (value < 0) return refusal(" is negative");
  if (errno == ERANGE || value > 0x1p53) return refusal(" is out of range");
  if (value != std::floor(value)) return refusal(" is not a whole number");
  return static_cast<Count>(value);
}

}  // namespace ebbtide
