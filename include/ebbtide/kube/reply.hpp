#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ebbtide/http/request.hpp"
#include "ebbtide/kube/value.hpp"

namespace ebbtide::kube {

/// A kind of object, and where to look for it.
struct Resource {
  std::string_view group;  ///< Empty for the core group.
  std::string_view version;
  std::string_view plural;
  std::string namespace_name;  ///< Empty for all of them.

  std::string path() const;
};

/// What RBAC calls a request.
enum class Verb { get, list, patch };

/// What an answer of the API server means.
struct Reply {
  enum class Kind {
    ok,
    missing,    ///< The object does not exist.
    unserved,   ///< Nor does its kind, in this version.
    expired,    ///< A list's continue token is too old.
    conflict,   ///< A patch does not fit the object as it is now.
    denied,     ///< 401, 403, or a server that we do not trust.
    rejected,   ///< Any other fault of the request.
    transient,  ///< No answer, or one that says nothing about the object.
  };

  Kind kind = Kind::transient;
  Value body;
  std::string problem;  ///< For the user, unless it is ok.
  std::optional<Duration> retry_after;
  /// An earlier try failed in such a way that it may still have taken effect.
  bool repeated = false;

  bool ok() const { return kind == Kind::ok; }
};

Reply read_reply(Verb verb, const Resource& resource, const Result<http::Response>& response);

/// `list pods in namespace shop`.
std::string describe(Verb verb, const Resource& resource);

}  // namespace ebbtide::kube
