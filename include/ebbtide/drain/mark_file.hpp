#pragma once

#include <string>

#include "ebbtide/core/result.hpp"

/// The file whose existence says "draining". It belongs to one life of the container.
namespace ebbtide::drain {

/// Returns whether the mark is new, and so the caller's to remove. It follows no link.
Result<bool> create_mark(const std::string& path);

/// A mark that is not there is no error.
Status remove_mark(const std::string& path);

/// Whether this life of the container has a mark. It removes one that an earlier life left.
bool is_marked(const std::string& path);

}  // namespace ebbtide::drain
