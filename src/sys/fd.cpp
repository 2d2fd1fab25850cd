#include "ebbtide/sys/fd.hpp"

#include <cstring>

namespace ebbtide::sys {

Error system_error(std::string_view what, int number) {
  return Error{std::string{what}.append(what.empty() ? "" : ": ").append(std::strerror(number))};
}

}  // namespace ebbtide::sys
