#pragma once

#include <functional>
#include <optional>
#include <string>

#include "ebbtide/base/http/multi.hpp"
#include "ebbtide/base/http/transfer.hpp"
#include "ebbtide/base/sys/program.hpp"
#include "ebbtide/rehearse/run.hpp"

namespace ebbtide::rehearse {

/// Throws Fatal unless `url` is a free port of this machine, so that the load can reach no server
/// but the one that the rehearsal is about to start.
void check_unclaimed(const std::string& url, const HttpOptions& http);

/// One client of the load, with at most one connection and one request at a time. It never
/// repeats a request. libcurl would do so silently when a reused connection dies, and here that is
/// a failure. A kept connection that turns out to be closed before its use is none.
class LoadClient {
 public:
  struct Context {
    sys::Loop& loop;
    sys::Reaper& reaper;
    const RehearsalOptions& options;
    bool stopping = false;
    Instant origin = loop.now();  ///< When the stop began, or until then the run.
  };
  /// Is called from the loop with each request that has ended. It must not destroy the LoadClient.
  using Callback = std::function<void(const Request&)>;

  /// A client of the kind `program` has no `url`. Any other's is one of the options' URLs.
  LoadClient(const Context& context, ClientKind kind, std::string_view url, Callback done)
      : context_(context), kind_(kind), url_(url), done_(std::move(done)) {}

  bool is_busy() const { return transfer_ || program_; }
  bool is_connected() const { return kept_socket_ >= 0; }
  /// Starts a request, on the kept connection if there is one. The client must not be busy.
  void send();

 private:
  static curl_socket_t on_open(void* self, curlsocktype, curl_sockaddr* address) noexcept;
  static int on_request(void* self, char*, char*, int, int) noexcept;
  void start_transfer(Duration timeout);
  void finish(CURLcode code);
  void report(std::optional<Cause> failure, long status, std::string problem);
  void disconnect();

  const Context& context_;
  ClientKind kind_;
  std::string_view url_;
  Callback done_;
  std::optional<sys::ProgramRun> program_;
  std::optional<http::Transfer> transfer_;
  std::optional<http::Multi> multi_;
  Instant start_;
  int kept_socket_ = -1;
  bool written_ = false;  ///< Whether libcurl has begun to write the current request.
  sys::Ticket idle_watch_;
};

}  // namespace ebbtide::rehearse
