#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ebbtide/kube/access.hpp"
#include "ebbtide/kube/encoding.hpp"

/// The ExecCredential format, in which credential plugins are asked and answer. No error repeats
/// a secret.
namespace ebbtide::kube {

/// A token, or a client certificate and its key, or both.
struct Credential {
  std::string token;
  std::string cert;
  std::string key;
  std::optional<Timestamp> expires;
};

/// The value of KUBERNETES_EXEC_INFO for the plugin.
std::string plugin_request(const CredentialPlugin& plugin, bool interactive);

/// Reads what the plugin printed.
Result<Credential> read_credential(const CredentialPlugin& plugin, std::string_view output);

HttpOptions with_credential(HttpOptions http, const Credential& credential);

}  // namespace ebbtide::kube
