#include "ebbtide/kube/kubeconfig.hpp"

#include <fmt/core.h>

#include "ebbtide/core/escape.hpp"
#include "ebbtide/core/text.hpp"
#include "ebbtide/http/url.hpp"
#include "ebbtide/kube/credential_plugin.hpp"

namespace ebbtide::kube {
namespace {

/// The `field` of the only entry that --minify leaves in `list`.
Value only(const Value& list, std::string_view field) {
  const auto entries = list.items();
  return entries.empty() ? Value{} : entries.front()[field];
}

Error unsupported(std::string_view field) {
  return {
      fmt::format("{} is not supported; run `kubectl proxy` and give --server "
                  "http://127.0.0.1:8001",
                  field)};
}

Status read_pem(const Value& parent, std::string_view field, Pem& pem) {
  auto text = decode_base64(parent[field].text());
  if (!text) return Error{fmt::format("{} is not base64", field)};
  pem.text = std::move(*text);
  return Done{};
}

/// Implements tls-server-name. libcurl checks the certificate against the URL's host, so `name`
/// goes into the URL, and libcurl is told to connect to the real host instead.
void use_server_name(ClusterAccess& access, const http::Url& url, const std::string& name) {
  const auto path = access.server.find('/', access.server.find("//") + 2);
  access.http.connect_to = fmt::format("{}:{}", url.host, url.port);
  access.server =
      fmt::format("https://{}:{}{}", contains(name, ":") ? "[" + name + "]" : name, url.port,
                  path == std::string::npos ? "" : access.server.substr(path));
}

std::vector<std::string> impersonation_headers(const Value& user) {
  std::vector<std::string> headers;
  const auto add = [&](const std::string& name, const Value& value) {
    if (!value.text().empty()) headers.push_back("Impersonate-" + name + ": " + value.text());
  };
  add("User", user["as"]);
  add("Uid", user["as-uid"]);
  for (const auto& group : user["as-groups"].items()) add("Group", group);
  for (const auto& [name, values] : user["as-user-extra"].members()) {
    for (const auto& value : values.items()) add("Extra-" + percent_encode(name), value);
  }
  return headers;
}

CredentialPlugin read_plugin(const Value& exec, const Value& cluster) {
  CredentialPlugin plugin{.command = {exec["command"].text()},
                          .api_version = exec["apiVersion"].text(),
                          .install_hint = exec["installHint"].text()};
  for (const auto& word : exec["args"].items()) plugin.command.push_back(word.text());
  for (const auto& entry : exec["env"].items()) {
    plugin.environment.push_back(entry["name"].text() + "=" + entry["value"].text());
  }
  if (exec["provideClusterInfo"].is_true()) plugin.cluster = cluster;
  const auto mode = exec["interactiveMode"].text();
  if (mode == "Never") plugin.terminal = CredentialPlugin::Terminal::never;
  if (mode == "Always") plugin.terminal = CredentialPlugin::Terminal::always;
  return plugin;
}

Status read_user(const Value& user, const Value& cluster, ClusterAccess& access) {
  for (const auto* const field : {"auth-provider", "username"}) {
    if (user[field].exists()) return unsupported(field);
  }
  auto& http = access.http;
  if (auto read = read_pem(user, "client-certificate-data", http.cert); !read) return read;
  if (auto read = read_pem(user, "client-key-data", http.key); !read) return read;
  http.token_file = user["tokenFile"].text();
  const auto token = user["token"].text();
  if (http.token_file.empty()) http = with_credential(http, {.token = token});
  const bool has_credential = !token.empty() || !http.token_file.empty() || !http.cert.empty();
  if (user["exec"].exists() && !has_credential) access.plugin = read_plugin(user["exec"], cluster);
  return Done{};
}

}  // namespace

Result<ClusterAccess> read_kubeconfig(const Value& config) {
  const auto cluster = only(config["clusters"], "cluster");
  const auto user = only(config["users"], "user");
  ClusterAccess access{.server = cluster["server"].text(),
                       .namespace_name = only(config["contexts"], "context")["namespace"].text()};
  if (access.server.empty()) return Error{"its context names no server; give --context"};
  if (!contains(access.server, "://")) access.server.insert(0, "https://");
  const auto url = http::parse_url(access.server);
  if (!url) return Error{"its server is " + url.error(), url.failure().kind};
  if (cluster["proxy-url"].exists()) return unsupported("proxy-url");
  access.http.headers = impersonation_headers(user);
  // Like kubectl, keep the user's credentials off a connection that is not encrypted.
  if (url->scheme != "https") return access;

  access.http.insecure = cluster["insecure-skip-tls-verify"].is_true();
  if (const auto name = cluster["tls-server-name"].text(); !name.empty()) {
    use_server_name(access, *url, name);
  }
  for (const auto& read : {read_pem(cluster, "certificate-authority-data", access.http.cacert),
                           read_user(user, cluster, access)}) {
    if (!read) return read.failure();
  }
  return access;
}

}  // namespace ebbtide::kube
