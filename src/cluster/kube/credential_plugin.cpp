#include "ebbtide/cluster/kube/credential_plugin.hpp"

#include <unistd.h>

#include <fmt/core.h>

#include "ebbtide/base/core/escape.hpp"
#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/sys/spawn.hpp"

namespace ebbtide::kube {
namespace {

constexpr std::size_t largest_credential = std::size_t{1} << 20;

std::string exec_info(const CredentialPlugin& plugin, bool interactive) {
  using report::Json;
  report::Fields cluster;
  const auto add_to_cluster = [&](const char* name, const Value& value) {
    if (value.exists()) cluster.push_back({name, value.to_json()});
  };
  for (const auto* const name :
       {"server", "tls-server-name", "insecure-skip-tls-verify", "certificate-authority-data"}) {
    add_to_cluster(name, plugin.cluster[name]);
  }
  for (const auto& entry : plugin.cluster["extensions"].items()) {
    if (entry["name"].text() != "client.authentication.k8s.io/exec") continue;
    add_to_cluster("config", entry["extension"]);
  }
  report::Fields spec{{"interactive", interactive}};
  if (plugin.exec["provideClusterInfo"].is_true())
    spec.push_back({"cluster", Json::object(cluster)});
  return Json::object({{"apiVersion", plugin.exec["apiVersion"].text()},
                       {"kind", "ExecCredential"},
                       {"spec", Json::object(spec)}})
      .text();
}

Result<std::string> ask(BlockingRunner& runner, const CredentialPlugin& plugin) {
  const auto mode = plugin.exec["interactiveMode"].text();
  const bool interactive = mode != "Never" && ::isatty(STDIN_FILENO) != 0;
  if (mode == "Always" && !interactive) {
    return Error{"its interactiveMode is Always, but standard input is not a terminal"};
  }
  const auto hint = plugin.exec["installHint"].text();
  if (!hint.empty() && sys::check_executable(plugin.program) == ENOENT) {
    return Error{fmt::format("it is not installed; {}", trim(hint))};
  }
  CommandLine command{plugin.program};
  for (const auto& word : plugin.exec["args"].items()) command.push_back(word.text());
  // An interactive plugin may be waiting for a person to log in.
  sys::ProgramOptions options{
      .timeout = runner.limit().allow(runner.now(), interactive ? 24h : 1min),
      .capture = largest_credential,
      .interactive = interactive};
  for (const auto& entry : plugin.exec["env"].items()) {
    options.environment.push_back(entry["name"].text() + "=" + entry["value"].text());
  }
  options.environment.push_back("KUBERNETES_EXEC_INFO=" + exec_info(plugin, interactive));
  return runner.run(command, options);
}

}  // namespace

Result<Timestamp> run_plugin(BlockingRunner& runner, const CredentialPlugin& plugin,
                             HttpOptions& http) {
  const auto output = ask(runner, plugin);
  if (!output) return output.failure();
  const auto reply = Value::parse(*output);
  if (!reply || (*reply)["kind"].text() != "ExecCredential") {
    return Error{"it printed no ExecCredential in JSON"};
  }
  const auto wanted = plugin.exec["apiVersion"].text();
  if (const auto version = (*reply)["apiVersion"].text(); version != wanted) {
    return Error{"it speaks " + excerpt(version) + ", but the kubeconfig asks for " + wanted};
  }
  const auto status = (*reply)["status"];
  const auto token = status["token"].text();
  if (!token.empty()) http.headers.push_back("Authorization: Bearer " + token);
  http.cert = {.text = status["clientCertificateData"].text()};
  http.key = {.text = status["clientKeyData"].text()};
  if (http.cert.empty() != http.key.empty()) {
    return Error{"it printed only one of a certificate and its key"};
  }
  if (token.empty() && http.cert.empty()) return Error{"it printed no token and no certificate"};
  return parse_timestamp(status["expirationTimestamp"].text()).value_or(Timestamp::max());
}

}  // namespace ebbtide::kube
