#include "ebbtide/core/result.hpp"

namespace ebbtide {

Error Error::with_context(std::string_view context) const {
  if (context.empty()) return *this;
  return {std::string{context} + ": " + message, kind};
}

}  // namespace ebbtide
