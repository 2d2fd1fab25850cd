#include "ebbtide/report/json.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "ebbtide/core/text.hpp"

namespace ebbtide::report {

Json::Json(std::string_view text)
    : text_(nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) {}

Json::Json(double value) : text_(fmt::format("{}", value)) {}

Json Json::object(const std::vector<Member>& members) {
  std::vector<std::string> parts;
  parts.reserve(members.size());
  for (const auto& [name, value] : members) parts.push_back(Json{name}.text_ + ":" + value.text_);
  Json json;
  json.text_ = "{" + join(parts, ",") + "}";
  return json;
}

Json Json::array(const std::vector<Json>& items) {
  std::vector<std::string> parts;
  parts.reserve(items.size());
  for (const auto& item : items) parts.push_back(item.text_);
  Json json;
  json.text_ = "[" + join(parts, ",") + "]";
  return json;
}

}  // namespace ebbtide::report
