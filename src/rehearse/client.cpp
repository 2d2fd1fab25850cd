#include "ebbtide/rehearse/client.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>

#include "ebbtide/core/exit.hpp"
#include "ebbtide/core/text.hpp"
#include "ebbtide/sys/network.hpp"

namespace ebbtide::rehearse {
namespace {

bool peer_has_closed(int socket) {
  pollfd request{socket, POLLRDHUP, 0};
  return ::poll(&request, 1, 0) > 0;
}

/// The server's end cuts every request off, so this is only a last bound.
Duration timeout_of(const Options& options) {
  return options.start_timeout + options.grace_period + 5s;
}

}  // namespace

Client::Client(const Context& context, ClientKind kind, std::string url, Callback done)
    : context_(context), kind_(kind), url_(std::move(url)), done_(std::move(done)) {}

void Client::run_program() {
  const sys::ProgramOptions how{
      .timeout = timeout_of(context_.options), .capture = 64 << 20, .quote_errors = true};
  program_ = std::make_unique<sys::Program>(
      context_.loop, context_.reaper, context_.options.program, how, [this](const auto& output) {
        program_.reset();
        done_(output ? Attempt{}
                     : Attempt{.failure = Cause::server_error, .detail = output.error()});
      });
}

http::Request Client::make_request() const {
  const auto& options = context_.options;
  auto request = http::status_request(options.data ? "POST" : "GET", url_, timeout_of(options));
  request.keep_alive = kind_ != ClientKind::fresh;
  request.body = options.data.value_or("");
  const auto is_type = [](const auto& header) {
    return to_lower(header).starts_with("content-type:");
  };
  if (trim(request.body).find_first_of("{[") == 0 &&
      std::ranges::none_of(context_.http.headers, is_type)) {
    request.headers.emplace_back("Content-Type: application/json");
  }
  return request;
}

void Client::send() {
  if (kind_ == ClientKind::program) return run_program();
  idle_watch_ = {};
  reused_socket_ = std::exchange(idle_socket_, -1);
  written_ = false;
  // A Multi comes first, because it initialises libcurl.
  if (!multi_) multi_ = std::make_unique<http::Multi>(context_.loop);
  transfer_ = std::make_unique<http::Transfer>(make_request());
  or_fatal(transfer_->prepare(context_.http), ExitCode::failed);
  CURL* const easy = transfer_->handle();
  const auto& method = context_.options.method;
  if (!method.empty()) curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, method.c_str());
  if (method == "HEAD") curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
  curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, &Client::on_open);
  curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, this);
  curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, &Client::on_request);
  curl_easy_setopt(easy, CURLOPT_PREREQDATA, this);
  const auto done = [this](Result<CURLcode> code) {
    finish(or_fatal(std::move(code), ExitCode::failed));
  };
  or_fatal(multi_->start(easy, done), ExitCode::failed);
}

curl_socket_t Client::on_open(void* self, curlsocktype /*purpose*/,
                              curl_sockaddr* address) noexcept {
  // With a kept connection, libcurl opens another only to replace it or to repeat the request.
  if (static_cast<Client*>(self)->reused_socket_ >= 0) return CURL_SOCKET_BAD;
  // --resolve may list more addresses than the one that was checked at the start.
  const auto peer = sys::to_endpoint(&address->addr);
  if (!peer || !sys::is_local(peer->address)) return CURL_SOCKET_BAD;
  return ::socket(address->family, address->socktype | SOCK_CLOEXEC | SOCK_NONBLOCK,
                  address->protocol);
}

int Client::on_request(void* self, char* /*peer*/, char* /*local*/, int /*peer_port*/,
                       int /*local_port*/) noexcept {
  auto& client = *static_cast<Client*>(self);
  // libcurl itself does not look at a connection that it has checked within the last second.
  if (client.reused_socket_ >= 0 && peer_has_closed(client.reused_socket_)) {
    return CURL_PREREQFUNC_ABORT;
  }
  client.written_ = true;
  return CURL_PREREQFUNC_OK;
}

void Client::finish(CURLcode code) {
  const auto attempt = classify(code);
  curl_socket_t kept = CURL_SOCKET_BAD;
  if (code == CURLE_OK) curl_easy_getinfo(transfer_->handle(), CURLINFO_ACTIVESOCKET, &kept);
  multi_->release();
  transfer_.reset();
  if (kept != CURL_SOCKET_BAD && kind_ != ClientKind::fresh) {
    idle_socket_ = kept;
    idle_watch_ = context_.loop.watch(kept, POLLRDHUP, [this](short) { disconnect(); });
  } else if (!attempt.sent) {
    disconnect();
  }
  done_(attempt);
}

Attempt Client::classify(CURLcode code) {
  const auto reply = transfer_->conclude(code, context_.http);
  if (reply && reply->status < 500) return {.status = reply->status};
  if (reply) {
    return {.failure = Cause::server_error,
            .status = reply->status,
            .detail = http::problem_with(reply)};
  }
  if (!written_ && reused_socket_ >= 0) return {.sent = false};
  long status = 0;
  curl_easy_getinfo(transfer_->handle(), CURLINFO_RESPONSE_CODE, &status);
  const bool refused = !written_ && code == CURLE_COULDNT_CONNECT;
  return {.failure = refused       ? Cause::refused
                     : status == 0 ? Cause::reset
                                   : Cause::cut_short,
          .detail = reply.error()};
}

void Client::disconnect() {
  idle_watch_ = {};
  idle_socket_ = -1;
  multi_.reset();
}

}  // namespace ebbtide::rehearse
