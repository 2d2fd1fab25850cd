#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ebbtide/core/http_options.hpp"
#include "ebbtide/core/words.hpp"

namespace ebbtide::kube {

/// What the user said about the cluster. Anything may be empty.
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
  std::string cluster_info;  ///< JSON, if the plugin asks to be told.
  std::string install_hint;
  Terminal terminal = Terminal::if_available;
};

/// Where the API server is, and whom to be there.
struct ClusterAccess {
  std::string server;
  std::string namespace_name;
  HttpOptions http;
  std::optional<CredentialPlugin> plugin;
};

}  // namespace ebbtide::kube
