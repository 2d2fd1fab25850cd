#pragma once

#include <string>

#include "ebbtide/core/address.hpp"
#include "ebbtide/core/http_options.hpp"

/// Checks that keep the load away from every server but the one that the rehearsal starts.
namespace ebbtide::rehearse {

/// Where requests for `url` go. It is an error if that is another machine, or takes a name lookup.
Result<Endpoint> local_endpoint_of(const std::string& url, const HttpOptions& http);

/// Fails if some process already listens on `endpoint`.
Status check_port_is_free(const Endpoint& endpoint);

}  // namespace ebbtide::rehearse
