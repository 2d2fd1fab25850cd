#include <optional>

#include <fmt/format.h>

#include "ebbtide/core/text.hpp"
#include "ebbtide/sources/page_parser.hpp"

namespace ebbtide::sources {
namespace {

constexpr std::size_t longest_page = std::size_t{256} << 20;
constexpr std::size_t longest_line = std::size_t{64} << 10;

class MetricsParser : public PageParser {
 public:
  explicit MetricsParser(Series selector) : selector_(std::move(selector)) {}

  Status feed(std::string_view piece) override {
    received_ += piece.size();
    if (received_ > longest_page) return Error{"the reply is longer than 256 MiB"};
    for (;;) {
      const auto end = piece.find('\n');
      line_ += piece.substr(0, std::min(end, longest_line - line_.size()));
      if (end == std::string_view::npos) return Done{};
      if (auto status = end_line(); !status) return status;
      piece.remove_prefix(end + 1);
    }
  }

  Reading finish() override {
    if (const auto status = end_line(); !status) return Error{status.error()};
    if (sum_) return *sum_;
    return Error{name_seen_ ? "no series matches " + to_string(selector_)
                            : "the reply has no metric " + selector_.name};
  }

 private:
  Status end_line() {
    const auto status = read_line(trim(without_bom(line_)));
    line_.clear();
    if (!status) return Error{fmt::format("metric {}: {}", selector_.name, status.error())};
    return Done{};
  }

  Status read_line(std::string_view line) {
    if (!line.starts_with(selector_.name)) return Done{};
    if (!contains("{ \t", line.substr(selector_.name.size(), 1))) return Done{};
    name_seen_ = true;
    if (line_.size() == longest_line) return Error{"a line is longer than 64 KiB"};
    const auto series = take_series(line);
    if (!series) return Error{"the labels of a series are malformed"};
    if (!selector_.matches(*series)) return Done{};
    // A time or an exemplar may follow the value.
    const auto value = parse_count(take_word(line));
    if (!value) return Error{value.error()};
    sum_ = sum_.value_or(0) + *value;
    if (*sum_ < *value) return Error{"the sum is out of range"};
    return Done{};
  }

  Series selector_;
  std::string line_;
  std::size_t received_ = 0;
  std::optional<Count> sum_;
  bool name_seen_ = false;
};

}  // namespace

std::unique_ptr<PageParser> metrics_parser(Series selector) {
  return std::make_unique<MetricsParser>(std::move(selector));
}

}  // namespace ebbtide::sources
