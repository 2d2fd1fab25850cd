#include "pages.hpp"

// The first line is the selector, and the rest the page, which is also read as stub_status.
void ebbtide::fuzz(std::string_view input) {
  const auto [text, page] = cut(input, '\n');
  count_on(page, sources::stub_status_parser);
  const auto selector = parse_selector(text);
  if (!selector) return;
  const auto count = count_on(page, [&] { return sources::metrics_parser(*selector); });
  require(!count || contains(page, selector->name));
}
