#pragma once

#include <memory>
#include <string_view>

#include "ebbtide/core/reading.hpp"
#include "ebbtide/core/selector.hpp"

namespace ebbtide::sources {

/// Reads the count from one status page, piece by piece and in bounded memory. How the page is
/// cut into pieces never changes the count.
class PageParser {
 public:
  virtual ~PageParser() = default;

  /// An error is final.
  virtual Status feed(std::string_view piece) = 0;
  /// Call it once, after the last piece.
  virtual Reading finish() = 0;
};

/// The number at `field`, in at most 4 MiB of JSON that is at most 64 levels deep.
std::unique_ptr<PageParser> json_parser(FieldPath field);

/// The sum of the series that `selector` matches, in at most 256 MiB of Prometheus text.
std::unique_ptr<PageParser> metrics_parser(Series selector);

/// The requests in flight by nginx's stub_status, less the one that asked.
std::unique_ptr<PageParser> stub_status_parser();

}  // namespace ebbtide::sources
