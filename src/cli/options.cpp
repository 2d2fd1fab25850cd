#include "ebbtide/cli/options.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace ebbtide::cli {
namespace {

/// Unsets all of `rivals` but the one from the highest origin.
Status keep_one_of(const std::vector<Option*>& rivals) {
  Status status = Done{};
  const auto* const kept = *std::ranges::max_element(rivals, {}, &Option::origin);
  for (auto* const rival : rivals) {
    if (rival == kept || rival->origin() == Origin::unset) continue;
    if (status && rival->origin() == kept->origin()) {
      status = Error{fmt::format("{} and {} exclude each other; give only one", kept->quote(),
                                 rival->quote())};
    }
    rival->unset();
  }
  return status;
}

}  // namespace

Status Options::read() {
  Status first = Done{};
  for (const auto& rivals : exclusions_) {
    if (auto status = keep_one_of(rivals); first) first = std::move(status);
  }
  for (const auto& option : options_) {
    auto status = option->read();
    if (!status) option->unset();
    if (first) first = std::move(status);
  }
  return first;
}

Option& Options::adopt(Option* option) {
  std::unique_ptr<Option> owner{option};
  return *options_.emplace_back(std::move(owner));
}

Option* Options::find_address(const void* field) const {
  for (const auto& option : options_) {
    if (option->field() == field) return option.get();
  }
  return nullptr;
}

void Options::add_exclusion(std::initializer_list<Option*> rivals) {
  std::vector<Option*> declared{rivals};
  std::erase(declared, nullptr);
  if (!declared.empty()) exclusions_.push_back(std::move(declared));
}

}  // namespace ebbtide::cli
