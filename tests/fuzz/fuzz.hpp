#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

namespace ebbtide {

/// Each fuzzer defines this.
void fuzz(std::string_view input);

/// A property that must hold for every input.
inline void require(bool holds) {
  if (!holds) std::abort();
}

}  // namespace ebbtide

// NOLINTNEXTLINE(misc-definitions-in-headers): each fuzzer is one source file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  ebbtide::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
