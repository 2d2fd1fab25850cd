#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "ebbtide/http/multi.hpp"
#include "ebbtide/http/transfer.hpp"
#include "ebbtide/rehearse/run.hpp"
#include "ebbtide/sys/program.hpp"

namespace ebbtide::rehearse {

/// What came of one attempt to send a request.
struct Attempt {
  /// False if the kept connection turned out to be closed before it was used. That is no failure.
  bool sent = true;
  std::optional<Cause> failure;
  int status = 0;      ///< The reply's HTTP status, if it was whole.
  std::string detail;  ///< Why it failed, for the user.
};

/// One client of the load, with at most one connection and one request at a time. It never
/// repeats a request. libcurl would do so silently when a reused connection dies, and here that is
/// a failure. When the server closes an idle connection, the client closes its own end.
class Client {
 public:
  struct Context {
    sys::Loop& loop;
    sys::Reaper& reaper;
    const Options& options;
    HttpOptions http;
  };
  /// Is called from the loop. It may send again, but must not destroy the Client.
  using Callback = std::function<void(const Attempt&)>;

  /// A client of the kind `program` has no `url`.
  Client(const Context& context, ClientKind kind, std::string url, Callback done);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  bool is_busy() const { return transfer_ || program_; }
  /// Whether it is idle, and has an open connection.
  bool is_connected() const { return idle_socket_ >= 0; }

  /// Starts a request, on the kept connection if there is one. The client must not be busy.
  void send();

 private:
  static curl_socket_t on_open(void* self, curlsocktype, curl_sockaddr* address) noexcept;
  static int on_request(void* self, char*, char*, int, int) noexcept;
  void run_program();
  http::Request make_request() const;
  void finish(CURLcode code);
  Attempt classify(CURLcode code);
  void disconnect();

  const Context& context_;
  ClientKind kind_;
  std::string url_;
  Callback done_;
  std::unique_ptr<sys::Program> program_;
  std::unique_ptr<http::Transfer> transfer_;
  std::unique_ptr<http::Multi> multi_;
  int idle_socket_ = -1;
  int reused_socket_ = -1;  ///< The kept connection that the current request is meant for.
  bool written_ = false;    ///< Whether libcurl has begun to write the current request.
  sys::Ticket idle_watch_;
};

}  // namespace ebbtide::rehearse
