#pragma once

#include <optional>

#include "ebbtide/http/client.hpp"
#include "ebbtide/kube/access.hpp"
#include "ebbtide/kube/blocking_runner.hpp"
#include "ebbtide/kube/encoding.hpp"

namespace ebbtide::kube {

Timestamp wall_clock();

/// The way to one API server, with a credential that is kept fresh.
class Connection {
 public:
  Connection(BlockingRunner& runner, ClusterAccess access)
      : runner_(runner), access_(std::move(access)) {}

  const ClusterAccess& access() const { return access_; }

  /// Sends `request`, whose `url` is only a path and a query. After a 401 it tries once more with
  /// a new credential. Throws Fatal if the credential plugin fails and has never worked.
  Result<http::Response> send(http::Request request);

 private:
  Result<http::Response> send_once(const http::Request& request);
  Status open();

  BlockingRunner& runner_;
  ClusterAccess access_;
  std::optional<http::Client> client_;
  std::optional<Timestamp> expires_;
  bool ever_opened_ = false;
};

}  // namespace ebbtide::kube
