#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ebbtide {

/// ` (did you mean QUIT?)` if one of `known` is a slip of the keyboard away from `word`, else "".
std::string did_you_mean(std::string_view word, const std::vector<std::string>& known);

}  // namespace ebbtide
