#include <nlohmann/json.hpp>

#include "pages.hpp"

// The first line is the field, and the rest the page. The library's own reading is the referee.
void ebbtide::fuzz(std::string_view input) {
  const auto [path, page] = cut(input, '\n');
  const auto field = parse_field(path);
  if (!field) return;
  const auto count = count_on(page, [&] { return sources::json_parser(*field); });
  if (!count) return;
  const auto document = nlohmann::json::parse(page, nullptr, false);
  require(!document.is_discarded());
  const auto* node = &document;
  for (const auto& step : field->steps) {
    node = node->is_array() ? &node->at(parse_integer<std::size_t>(step).value()) : &node->at(step);
  }
  require(node->is_string() || node->get<double>() == static_cast<double>(*count));
}
