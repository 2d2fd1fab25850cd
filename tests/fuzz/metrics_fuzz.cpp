#include "ebbtide/stop/plan/comparable.hpp"
#include "pages.hpp"

// The first line is the selector, and the rest the page, which is also read as stub_status, as
// text, and for a condition.
void ebbtide::fuzz(std::string_view input) {
  const auto [text, page] = cut(input, '\n');
  count_on(page, [] { return sources::stub_status_parser(); });
  count_on(page, [] { return sources::text_parser({}); });
  const std::vector fields{FieldPath{.text = std::string{text}}};
  count_on(page, [&] { return sources::text_parser(fields); });
  const Condition lacks{Condition::Kind::lacks, std::string{text}};
  const auto test = [&](const sources::Value& value) { return test_value(lacks, value); };
  const auto unmet = count_on(page, [&] { return sources::whole_text_parser(lacks, test); });
  require(unmet != 1U || contains(comparable(page), comparable(text)));
  const auto selector = parse_selector(text);
  if (!selector) return;
  const auto count = count_on(page, [&] { return sources::metrics_parser({*selector}); });
  require(!count || contains(page, selector->name) || contains(page, "\\"));
}
