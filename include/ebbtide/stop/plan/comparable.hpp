#pragma once

#include <string>
#include <string_view>

namespace ebbtide {

/// The form in which a condition's text and a value are compared, so that a difference that a
/// person would overlook cannot make a page seem to lack a text.
///
/// A to Z become small. A run of blanks, among them no-break spaces, becomes one space, or nothing
/// at either end and beside one of `:,="[]{}`. So `"State": "BUSY"` becomes `"state":"busy"`.
std::string comparable(std::string_view text);

}  // namespace ebbtide
