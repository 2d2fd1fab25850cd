#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ebbtide/core/http_options.hpp"
#include "ebbtide/core/words.hpp"
#include "ebbtide/kube/value.hpp"

namespace ebbtide::kube {

/// The options that choose a cluster and a namespace. Those that were not given are empty.
struct ClusterOptions {
  std::string namespace_name;
  std::string kubeconfig;
  std::string context;
  std::string server;
  std::string token_file;
  std::string cacert;
};

/// A kubeconfig's `exec`: a program that prints a credential.
struct CredentialPlugin {
  enum class Terminal { never, if_available, always };

  CommandLine command;
  std::vector<std::string> environment;
  std::string api_version;
  Value cluster;  ///< The kubeconfig's cluster, if provideClusterInfo is set.
  std::string install_hint;
  Terminal terminal = Terminal::if_available;
};

/// The API server's URL, the namespace to use, and the TLS settings and credentials for it.
struct ClusterAccess {
  std::string server;
  std::string namespace_name;
  HttpOptions http;
  std::optional<CredentialPlugin> plugin;
};

}  // namespace ebbtide::kube
