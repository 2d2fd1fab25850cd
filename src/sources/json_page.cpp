#include <optional>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "ebbtide/core/escape.hpp"
#include "ebbtide/core/suggest.hpp"
#include "ebbtide/core/text.hpp"
#include "ebbtide/sources/json_buffer.hpp"
#include "ebbtide/sources/page_parser.hpp"

namespace ebbtide::sources {
namespace {

/// Follows the JSON library's SAX events to one field, and builds no document.
class FieldFinder {
 public:
  explicit FieldFinder(const FieldPath& field) : field_(field) {}

  Reading result() const {
    if (!found_) {
      return Error{fmt::format("the reply has no field {}{}; name the count with --field",
                               field_.text, did_you_mean(field_.steps[deepest_], keys_))};
    }
    if (!*found_) return Error{fmt::format("field {}: {}", field_.text, found_->error())};
    return *found_;
  }

  bool null() {
    return value([] { return Error{"null is not a number"}; });
  }
  bool boolean(bool /*value*/) {
    return value([] { return Error{"true or false is not a number"}; });
  }
  bool number_integer(std::int64_t number) { return string(std::to_string(number)); }
  bool number_unsigned(std::uint64_t number) { return string(std::to_string(number)); }
  bool number_float(double /*number*/, const std::string& text) { return string(text); }
  bool string(const std::string& text) {
    return value([&] { return parse_count(text); });
  }
  static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }

  bool start_object(std::size_t /*size*/) { return open(false); }
  bool start_array(std::size_t /*size*/) { return open(true); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(const std::string& name) {
    constexpr std::size_t most_keys = 64;
    const std::size_t depth = levels_.size() - 1;
    Level& level = levels_.back();
    if (!level.on_path) return true;
    level.at_step = name == field_.steps[depth];
    if (level.at_step && std::exchange(level.took_step, true) && depth + 1 < field_.steps.size()) {
      found_ = Error{"its path has " + excerpt(name) + " twice"};
    }
    if (depth > deepest_) keys_.clear();
    deepest_ = std::max(deepest_, depth);
    if (depth == deepest_ && !level.at_step && keys_.size() < most_keys && name.size() < 64) {
      keys_.push_back(name);
    }
    return true;
  }

  static bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                          const std::exception& /*error*/) {
    return false;
  }

 private:
  struct Level {
    bool is_array = false;
    bool on_path = false;  ///< The field would be somewhere inside.
    bool at_step = false;  ///< The present member is the path's next step.
    bool took_step = false;
    std::size_t index = 0;
  };

  /// Steps to the next value, and tells whether the path leads to it or through it.
  bool advance() {
    if (levels_.empty()) return true;
    Level& level = levels_.back();
    if (level.on_path && level.is_array) {
      level.at_step = parse_integer<std::size_t>(field_.steps[levels_.size() - 1]) == level.index++;
    }
    return level.at_step;
  }

  void keep(Reading reading) {
    const bool agrees = !found_ || (*found_ && reading && **found_ == *reading);
    found_ = agrees ? std::move(reading) : Error{"it appears twice, with different values"};
  }

  template <typename Read>
  bool value(Read read) {
    if (advance() && levels_.size() == field_.steps.size()) keep(read());
    return true;
  }

  bool open(bool is_array) {
    const bool on_path = advance();
    const bool is_field = on_path && levels_.size() == field_.steps.size();
    if (is_field) keep(Error{is_array ? "a list is not a number" : "an object is not a number"});
    levels_.push_back({.is_array = is_array, .on_path = on_path && !is_field});
    return true;
  }

  bool close() {
    levels_.pop_back();
    return true;
  }

  const FieldPath& field_;
  std::vector<Level> levels_;
  std::optional<Reading> found_;
  std::size_t deepest_ = 0;        ///< The step of the path that was looked for last.
  std::vector<std::string> keys_;  ///< What stood there instead.
};

class JsonParser : public PageParser {
 public:
  explicit JsonParser(FieldPath field) : field_(std::move(field)) {}

  Status feed(std::string_view piece) override { return buffer_.append(piece); }

  Reading finish() override {
    const auto text = buffer_.text();
    if (trim(without_bom(text)).empty()) return Error{"the reply is empty"};
    FieldFinder finder{field_};
    // The library would take a NUL for the end of the text.
    if (contains(text, nul) || !nlohmann::json::sax_parse(text, &finder)) {
      return Error{"the reply is not JSON in UTF-8; for other pages use --metric or --format"};
    }
    return finder.result();
  }

 private:
  FieldPath field_;
  JsonBuffer buffer_;
};

}  // namespace

std::unique_ptr<PageParser> json_parser(FieldPath field) {
  return std::make_unique<JsonParser>(std::move(field));
}

}  // namespace ebbtide::sources
