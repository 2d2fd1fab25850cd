#include <algorithm>

#include "ebbtide/core/text.hpp"
#include "ebbtide/sources/page_parser.hpp"

namespace ebbtide::sources {
namespace {

class StubStatusParser : public PageParser {
 public:
  Status feed(std::string_view piece) override {
    constexpr std::size_t longest_page = 4096;
    if (text_.append(piece).size() > longest_page) return not_stub_status();
    return Done{};
  }

  Reading finish(PageEnd /*end*/) override {
    const auto reading = number_after("Reading:");
    const auto writing = number_after("Writing:");
    // If Waiting is there, the page was not cut in the middle of Writing's number.
    if (!reading || !writing || !number_after("Waiting:")) return not_stub_status();
    return std::max<Count>(Count{*reading} + *writing, 1) - 1;
  }

 private:
  static Error not_stub_status() { return Error{"the reply is not nginx's stub_status page"}; }

  std::optional<std::uint32_t> number_after(std::string_view label) const {
    std::string_view rest = text_;
    take_prefix(rest, rest.find(label));
    take_prefix(rest, label.size());
    return parse_integer<std::uint32_t>(take_word(rest));
  }

  std::string text_;
};

}  // namespace

std::unique_ptr<PageParser> stub_status_parser() { return std::make_unique<StubStatusParser>(); }

}  // namespace ebbtide::sources
