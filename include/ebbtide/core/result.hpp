#pragma once

#include <string>
#include <utility>
#include <variant>

namespace ebbtide {

/// Why something could not be done, in words for the user.
struct Error {
  std::string message;
};

/// A value, or the reason that there is none.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::in_place_index<0>, std::move(value)) {}
  Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() { return std::get<0>(state_); }
  const T& operator*() const { return std::get<0>(state_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  const std::string& error() const { return std::get<1>(state_).message; }

 private:
  std::variant<T, Error> state_;
};

/// The value of a Result that has nothing to return.
struct Done {};
using Status = Result<Done>;

}  // namespace ebbtide
