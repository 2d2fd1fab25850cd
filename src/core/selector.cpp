#include "ebbtide/core/selector.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "ebbtide/core/text.hpp"

namespace ebbtide {
namespace {

void skip_blanks(std::string_view& text) { take_prefix(text, text.find_first_not_of(blanks)); }

/// Removes `token`, and the blanks before it, if it comes next.
bool take(std::string_view& text, std::string_view token) {
  skip_blanks(text);
  if (!text.starts_with(token)) return false;
  text.remove_prefix(token.size());
  return true;
}

std::string take_name(std::string_view& text) {
  skip_blanks(text);
  const auto in_name = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == ':';
  };
  const auto length = std::find_if_not(text.begin(), text.end(), in_name) - text.begin();
  return std::string{take_prefix(text, length)};
}

Result<Label> take_label(std::string_view& text) {
  Label label{.name = take_name(text)};
  if (take(text, "=~") || take(text, "!~")) {
    return Error{"regular expressions are not supported; use = or !="};
  }
  label.negated = take(text, "!=");
  if (label.name.empty() || !(label.negated || take(text, "=")) || !take(text, "\"")) {
    return Error{R"(a label is malformed; write it as name{label="x",other!="y"})"};
  }
  while (!text.empty()) {
    char c = take_prefix(text, 1).front();
    if (c == '"') return label;
    if (c == '\\' && !text.empty()) {
      c = take_prefix(text, 1).front();
      if (c == 'n') c = '\n';
    }
    label.value += c;
  }
  return Error{"a quote is not closed; add the \""};
}

}  // namespace

Result<FieldPath> parse_field(std::string_view text) {
  FieldPath path{.text = std::string{text}};
  if (!text.starts_with('/')) {
    for (const auto step : split(text, ".")) path.steps.emplace_back(step);
    return path;
  }
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '/') {
      path.steps.emplace_back();
    } else if (text[i] != '~') {
      path.steps.back() += text[i];
    } else if (const auto pair = text.substr(i++, 2); pair == "~0" || pair == "~1") {
      path.steps.back() += pair == "~0" ? '~' : '/';
    } else {
      return Error{"in a JSON pointer, write ~ as ~0 and / as ~1"};
    }
  }
  return path;
}

bool Series::matches(const Series& series) const {
  return name == series.name && std::all_of(labels.begin(), labels.end(), [&](const Label& wanted) {
           std::string_view value;
           for (const auto& label : series.labels) {
             if (label.name == wanted.name) value = label.value;
           }
           return (value == wanted.value) != wanted.negated;
         });
}

Result<Series> take_series(std::string_view& text) {
  Series series{.name = take_name(text)};
  if (series.name.empty()) return Error{R"(the metric has no name; write it as name{label="x"})"};
  if (!take(text, "{")) return series;
  while (!take(text, "}")) {
    auto label = take_label(text);
    if (!label) return Error{label.error()};
    series.labels.push_back(std::move(*label));
    if (!take(text, ",") && !text.starts_with('}')) {
      return Error{"a label is not followed by , or }; add one"};
    }
  }
  return series;
}

Result<Series> parse_selector(std::string_view text) {
  auto selector = take_series(text);
  if (selector && !trim(text).empty()) {
    return Error{R"(not one metric; write it as name{label="x",other!="y"})"};
  }
  return selector;
}

std::string to_string(const Series& series) {
  std::vector<std::string> labels;
  labels.reserve(series.labels.size());
  for (const auto& [name, value, negated] : series.labels) {
    labels.push_back(fmt::format("{}{}=\"{}\"", name, negated ? "!" : "", value));
  }
  return labels.empty() ? series.name : series.name + "{" + join(labels, ",") + "}";
}

}  // namespace ebbtide
