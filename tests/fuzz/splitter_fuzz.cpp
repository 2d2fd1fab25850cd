#include <string>
#include <vector>

#include "ebbtide/base/core/text.hpp"
#include "ebbtide/cluster/kube/json_splitter.hpp"
#include "fuzz.hpp"

namespace {

using ebbtide::kube::JsonSplitter;
using ebbtide::kube::Value;

struct Split {
  bool succeeded = true;
  std::vector<std::string> objects;
  std::string envelope;

  bool operator==(const Split&) const = default;
};

Split split_in_pieces(std::string_view text, JsonSplitter::Format format, std::size_t piece) {
  Split split;
  JsonSplitter splitter{format, [&](const Value& object) {
                          split.objects.push_back(object.to_json().text());
                          return ebbtide::Done{};
                        }};
  while (!text.empty() && split.succeeded) {
    split.succeeded = static_cast<bool>(splitter.feed(ebbtide::take_prefix(text, piece)));
  }
  split.envelope = splitter.envelope();
  return split;
}

}  // namespace

// Where the network cuts a reply must not matter, and a reading of the whole is the referee.
void ebbtide::fuzz(std::string_view input) {
  using enum JsonSplitter::Format;
  for (const auto format : {list, stream}) {
    require(split_in_pieces(input, format, input.size()) == split_in_pieces(input, format, 1));
  }
  const auto object = Value::parse(input);
  if (!object) return;
  const auto item = object->to_json().text();
  const auto whole = Value::parse(item)->members();
  const auto items = R"({"items":[)" + item + "," + item + "]}";
  for (const auto& split :
       {split_in_pieces(items, list, 7), split_in_pieces(item + item, stream, 7)}) {
    require(split.succeeded && split.objects.size() == 2);
    const auto members = Value::parse(split.objects[0])->members();
    require(split.objects[0] == split.objects[1] && members.size() == whole.size());
    // A member that is not an object or an array is never dropped.
    for (std::size_t i = 0; i < whole.size(); ++i) {
      const auto expected = whole[i].second.to_json().text();
      const bool is_structured = expected.starts_with('{') || expected.starts_with('[');
      require(members[i].first == whole[i].first &&
              (is_structured || members[i].second.to_json().text() == expected));
    }
  }
}
