#include "ebbtide/rehearse/client.hpp"

#include <poll.h>
#include <sys/socket.h>

#include "ebbtide/core/exit.hpp"
#include "ebbtide/sys/network.hpp"

namespace ebbtide::rehearse {
namespace {

bool peer_has_closed(int socket) {
  pollfd request{socket, POLLRDHUP, 0};
  return ::poll(&request, 1, 0) > 0;
}

}  // namespace

Client::Client(sys::Loop& loop, Settings settings, Callback done)
    : loop_(loop), settings_(std::move(settings)), done_(std::move(done)) {}

void Client::send() {
  idle_watch_ = {};
  reused_socket_ = std::exchange(idle_socket_, -1);
  written_ = false;
  // A Multi comes first, because it initialises libcurl.
  if (!multi_) multi_ = std::make_unique<http::Multi>(loop_);
  auto request = http::status_request("GET", settings_.url, settings_.timeout);
  request.keep_alive = settings_.keep_alive;
  transfer_ = std::make_unique<http::Transfer>(std::move(request));
  or_fatal(transfer_->prepare(settings_.http), ExitCode::failed);
  CURL* const easy = transfer_->handle();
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
  if (kept != CURL_SOCKET_BAD && settings_.keep_alive) {
    idle_socket_ = kept;
    idle_watch_ = loop_.watch(kept, POLLRDHUP, [this](short) { disconnect(); });
  } else if (!attempt.sent) {
    disconnect();
  }
  done_(attempt);
}

Attempt Client::classify(CURLcode code) {
  const auto reply = transfer_->conclude(code, settings_.http);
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
