#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace ebbtide {

/// The class of a failure. Code that chooses between retrying and giving up looks at this, never
/// at the message.
enum class ErrorKind {
  other,
  unreachable,  ///< The peer could not be found or reached.
  timed_out,    ///< The peer did not answer in time.
  untrusted,    ///< The peer's certificate failed verification.
  permanent,    ///< Retrying cannot help, as with a certificate file that cannot be parsed.
};

/// Why something could not be done. The message is written for the user.
struct Error {
  std::string message;
  ErrorKind kind = ErrorKind::other;

  /// An error of the same kind that reads `context: message`. An empty context adds nothing.
  Error with_context(std::string_view context) const {
    return {context.empty() ? message : std::string{context} + ": " + message, kind};
  }
};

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

  /// The whole Error. Return this to pass a failure on with its kind.
  const Error& failure() const { return std::get<1>(state_); }
  const std::string& error() const { return failure().message; }

 private:
  std::variant<T, Error> state_;
};

/// The value of a Result that has nothing to return.
struct Done {};
using Status = Result<Done>;

}  // namespace ebbtide
