#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ebbtide/kube/access.hpp"
#include "ebbtide/kube/encoding.hpp"
#include "ebbtide/kube/value.hpp"

/// The formats of a kubeconfig and of its credential plugins. No error repeats a secret.
namespace ebbtide::kube {

/// Reads what `kubectl config view --minify --flatten` prints. Relative paths stay relative.
Result<ClusterAccess> read_kubeconfig(const Value& config);

/// What a plugin hands over: a token, or a certificate and its key.
struct Credential {
  std::string token;
  std::string cert;
  std::string key;
  std::optional<Timestamp> expires;
};

/// The value of KUBERNETES_EXEC_INFO.
std::string plugin_request(const CredentialPlugin& plugin, bool interactive);
Result<Credential> read_credential(const CredentialPlugin& plugin, std::string_view output);

HttpOptions with_credential(HttpOptions http, const Credential& credential);

}  // namespace ebbtide::kube
