#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "ebbtide/base/core/suggest.hpp"
#include "ebbtide/base/core/text.hpp"
#include "ebbtide/stop/sources/line_parser.hpp"

namespace ebbtide::sources {
namespace {

constexpr std::size_t longest_short_page = 4096;

/// Collects a page, and reads it as a whole.
class WholePageParser final : public PageParser {
 public:
  using Reader = std::function<Reading(std::string_view, PageEnd)>;

  WholePageParser(std::size_t longest, Error too_long, Reader read)
      : longest_(longest), too_long_(std::move(too_long)), read_(std::move(read)) {}

  Status feed(std::string_view piece) override {
    return text_.append(piece).size() > longest_ ? Status{too_long_} : Done{};
  }
  Reading finish(PageEnd end) override { return read_(without_bom(text_), end); }

 private:
  std::size_t longest_;
  Error too_long_;
  Reader read_;
  std::string text_;
};

Error not_a_number(std::string_view why) {
  return Error{fmt::format("the reply is not one count: {}; name a line with --field", why)};
}

Reading read_number(std::string_view text, PageEnd /*end*/) {
  if (trim(text).empty()) return Error{"the reply is empty"};
  const auto count = parse_count(text);
  return count ? count : not_a_number(count.error());
}

constexpr const char* not_stub_status = "the reply is not nginx's stub_status page";

Reading read_stub_status(std::string_view text) {
  const auto number_after = [text](std::string_view label) {
    auto rest = text.substr(std::min(text.find(label), text.size()));
    take_prefix(rest, label.size());
    return parse_integer<std::uint32_t>(take_word(rest));
  };
  const auto reading = number_after("Reading:");
  const auto writing = number_after("Writing:");
  // If Waiting is there, the page was not cut in the middle of Writing's number.
  if (!reading || !writing || !number_after("Waiting:")) return Error{not_stub_status};
  return std::max<Count>(Count{*reading} + *writing, 1) - 1;
}

/// Reads lines such as `BusyWorkers: 3`, as Apache httpd, php-fpm and Envoy write them.
class NamedLinesParser final : public LineParser {
 public:
  NamedLinesParser(const std::vector<FieldPath>& fields, ValueReader read)
      : read_(std::move(read)) {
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
    // Envoy's names can contain a colon, and so can a value, as in `state: busy since 12:30`.
    const auto colon = std::min({line.find(": "), line.find(":\t"), line.rfind(':')});
    if (colon == std::string_view::npos) return Done{};
    const auto name = trim(line.substr(0, colon));
    for (auto& wanted : wanted_) {
      if (wanted.name != name) continue;
      auto value = read_({line.substr(colon + 1)});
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
      if (!value) return Error{"the reply has no line " + name + did_you_mean(name, other_names_)};
      sum = sum_of(sum, *value);
    }
    return sum;
  }

  ValueReader read_;
  std::vector<Wanted> wanted_;
  std::vector<std::string> other_names_;  ///< For a suggestion.
};

}  // namespace

std::unique_ptr<PageParser> text_parser(const std::vector<FieldPath>& fields, ValueReader read) {
  if (!fields.empty()) return std::make_unique<NamedLinesParser>(fields, std::move(read));
  return std::make_unique<WholePageParser>(longest_short_page, not_a_number("it is too long"),
                                           read_number);
}

std::unique_ptr<PageParser> whole_text_parser(const Condition& condition, ValueReader read) {
  const auto read_page = [condition, read = std::move(read)](std::string_view text,
                                                             PageEnd end) -> Reading {
    // Such a page would seem to lack any text.
    if (contains(text, nul)) return Error{"it is not text in UTF-8, for it has a NUL byte"};
    const bool may_be_cut = end == PageEnd::closed && !text.ends_with('\n');
    if (may_be_cut && (condition.kind == Condition::Kind::lacks || trim(text).empty())) {
      return Error{
          "the reply states no length and ends with no line feed, so it may have been cut short"};
    }
    return read({text});
  };
  return std::make_unique<WholePageParser>(longest_text, Error{"the reply is longer than 4 MiB"},
                                           read_page);
}

std::unique_ptr<PageParser> stub_status_parser(ValueReader read) {
  const auto read_page = [read = std::move(read)](std::string_view text, PageEnd /*end*/) {
    const auto requests = read_stub_status(text);
    return requests ? read({std::to_string(*requests)}) : requests;
  };
  return std::make_unique<WholePageParser>(longest_short_page, Error{not_stub_status}, read_page);
}

}  // namespace ebbtide::sources
