#pragma once

#include "ebbtide/kube/access.hpp"
#include "ebbtide/kube/blocking_runner.hpp"
#include "ebbtide/kube/encoding.hpp"

namespace ebbtide::kube {

/// Runs the plugin, adds the token or certificate that it prints to `http`, and returns when that
/// expires. No error repeats a secret.
Result<Timestamp> run_plugin(BlockingRunner& runner, const CredentialPlugin& plugin,
                             HttpOptions& http);

}  // namespace ebbtide::kube
