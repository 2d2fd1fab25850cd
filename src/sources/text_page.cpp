#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "ebbtide/core/suggest.hpp"
#include "ebbtide/core/text.hpp"
#include "ebbtide/sources/line_parser.hpp"

namespace ebbtide::sources {
namespace {

class NumberParser final : public PageParser {
 public:
  Status feed(std::string_view piece) override {
    constexpr std::size_t longest_page = 4096;
    if (text_.append(piece).size() > longest_page) return not_a_number("it is too long");
    return Done{};
  }

  Reading finish(PageEnd /*end*/) override {
    const auto text = trim(without_bom(text_));
    if (text.empty()) return Error{"the reply is empty"};
    const auto count = parse_count(text);
    return count ? count : not_a_number(count.error());
  }

 private:
  static Error not_a_number(std::string_view why) {
    return Error{fmt::format("the reply is not one count: {}; name a line with --field", why)};
  }

  std::string text_;
};

/// Reads lines such as `BusyWorkers: 3`, as Apache httpd, php-fpm and Envoy write them.
class NamedLinesParser final : public LineParser {
 public:
  explicit NamedLinesParser(const std::vector<FieldPath>& fields) {
    for (const auto& field : fields) {
      // The name may have been copied from the page together with its colon.
      auto name = trim(field.text);
      if (name.ends_with(':')) name.remove_suffix(1);
      if (std::ranges::count(wanted_, name, &Wanted::name) == 0)
        wanted_.push_back({std::string{name}});
    }
  }

 private:
  struct Wanted {
    std::string name;
    std::optional<Count> value;
  };

  Status read_line(std::string_view line, bool is_whole) override {
    // The last colon, because Envoy's names can contain one and a number cannot.
    const auto colon = line.rfind(':');
    if (colon == std::string_view::npos) return Done{};
    const auto name = trim(line.substr(0, colon));
    for (auto& wanted : wanted_) {
      if (wanted.name != name) continue;
      auto value = parse_count(line.substr(colon + 1));
      if (!is_whole) value = Error{"its line is longer than 64 KiB"};
      if (value && wanted.value.value_or(*value) != *value) {
        value = Error{"it appears twice, with different values"};
      }
      if (!value) return value.failure().with_context("field " + wanted.name);
      wanted.value = *value;
      return Done{};
    }
    constexpr std::size_t most_names = 64;
    if (other_names_.size() < most_names && name.size() < 64) other_names_.emplace_back(name);
    return Done{};
  }

  Reading result() const override {
    Reading sum = Count{0};
    for (const auto& [name, value] : wanted_) {
      if (!value) {
        return Error{
            fmt::format("the reply has no line {}{}", name, did_you_mean(name, other_names_))};
      }
      sum = sum_of(sum, *value);
    }
    return sum;
  }

  std::vector<Wanted> wanted_;
  std::vector<std::string> other_names_;  ///< For a suggestion.
};

}  // namespace

std::unique_ptr<PageParser> text_parser(const std::vector<FieldPath>& fields) {
  if (fields.empty()) return std::make_unique<NumberParser>();
  return std::make_unique<NamedLinesParser>(fields);
}

}  // namespace ebbtide::sources
