#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ebbtide::rollout {

/// What ebbtide inside a container said about that container's stop.
struct Verdict {
  enum class Grade { clean, unsure, lost };  ///< From best to worst.

  Grade grade = Grade::clean;
  std::vector<std::string> doubts;
  std::uint64_t requests_cut = 0;
};

std::string_view to_string(Verdict::Grade grade);

/// Reads a termination message such as
/// `deadline after 3.1s: verdict lost (requests_cut), 3 requests cut; ...`. There is no verdict in
/// the message of ebbtide 0.1.0, or of another program.
std::optional<Verdict> parse_verdict(std::string_view message);

}  // namespace ebbtide::rollout
