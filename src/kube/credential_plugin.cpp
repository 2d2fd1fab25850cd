#include "ebbtide/kube/credential_plugin.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "ebbtide/core/escape.hpp"

namespace ebbtide::kube {

std::string plugin_request(const CredentialPlugin& plugin, bool interactive) {
  Value::Tree request;
  request["apiVersion"] = plugin.api_version;
  request["kind"] = "ExecCredential";
  auto& spec = request["spec"];
  spec["interactive"] = interactive;
  const auto add_to_cluster = [&](const char* name, const Value& value) {
    if (value.exists()) spec["cluster"][name] = *value.tree();
  };
  for (const auto* const name :
       {"server", "tls-server-name", "insecure-skip-tls-verify", "certificate-authority-data"}) {
    add_to_cluster(name, plugin.cluster[name]);
  }
  for (const auto& entry : plugin.cluster["extensions"].items()) {
    if (entry["name"].text() != "client.authentication.k8s.io/exec") continue;
    add_to_cluster("config", entry["extension"]);
  }
  return request.dump();
}

Result<Credential> read_credential(const CredentialPlugin& plugin, std::string_view output) {
  const auto reply = Value::parse(output);
  if (!reply || (*reply)["kind"].text() != "ExecCredential") {
    return Error{"it printed no ExecCredential in JSON"};
  }
  if (const auto version = (*reply)["apiVersion"].text(); version != plugin.api_version) {
    return Error{fmt::format("it speaks {}, but the kubeconfig asks for {}", excerpt(version),
                             plugin.api_version)};
  }
  const auto status = (*reply)["status"];
  Credential credential{.token = status["token"].text(),
                        .cert = status["clientCertificateData"].text(),
                        .key = status["clientKeyData"].text(),
                        .expires = parse_timestamp(status["expirationTimestamp"].text())};
  if (credential.cert.empty() != credential.key.empty()) {
    return Error{"it printed only one of a certificate and its key"};
  }
  if (credential.token.empty() && credential.cert.empty()) {
    return Error{"it printed neither a token nor a certificate"};
  }
  return credential;
}

HttpOptions with_credential(HttpOptions http, const Credential& credential) {
  if (!credential.token.empty())
    http.headers.push_back("Authorization: Bearer " + credential.token);
  if (!credential.cert.empty()) {
    http.cert = {.text = credential.cert};
    http.key = {.text = credential.key};
  }
  return http;
}

}  // namespace ebbtide::kube
