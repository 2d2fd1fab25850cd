#include "pages.hpp"

// The first line is the selector, and the rest the page, which is also read as stub_status and as
// text.
void ebbtide::fuzz(std::string_view input) {
  const auto [text, page] = cut(input, '\n');
  count_on(page, sources::stub_status_parser);
  count_on(page, [] { return sources::text_parser({}); });
  const std::vector fields{FieldPath{.text = std::string{text}}};
  count_on(page, [&] { return sources::text_parser(fields); });
  const auto selector = parse_selector(text);
  if (!selector) return;
  const auto count = count_on(page, [&] { return sources::metrics_parser({*selector}); });
  require(!count || contains(page, selector->name) || contains(page, "\\"));
}
