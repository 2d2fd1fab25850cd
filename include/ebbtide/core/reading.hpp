#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ebbtide/core/address.hpp"
#include "ebbtide/core/result.hpp"
#include "ebbtide/core/time.hpp"

namespace ebbtide {

using Count = std::uint64_t;

/// A count, or the reason that it is unknown. Unknown is never zero.
using Reading = Result<Count>;

/// Reads a whole number that is not negative, also as `3.0` or `3e0`. The error quotes `text`.
Reading parse_count(std::string_view text);

/// The connections from one address to one of the backend's ports.
struct Peer {
  Port port = 0;
  Address address;
  Count connections = 0;
  /// That of the least idle among them; absent where the kernel does not tell.
  std::optional<Duration> idle;
};

}  // namespace ebbtide
