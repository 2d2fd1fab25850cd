#include "ebbtide/rehearse/client.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "ebbtide/base/core/escape.hpp"
#include "ebbtide/base/core/exit.hpp"
#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/http/url.hpp"
#include "ebbtide/base/sys/socket_listing.hpp"

namespace ebbtide::rehearse {

void check_unclaimed(const std::string& url, const HttpOptions& http) {
  const auto option = "--load " + redact_url(url);
  const auto parsed = or_fatal(http::parse_url(url), ExitCode::usage, option);
  const auto address = http::known_address(parsed, http);
  if (!address || !sys::is_local(*address)) {
    const auto why = address ? to_string(*address) + " is not an address of this machine"
                             : "rehearse looks up no names";
    throw Fatal(ExitCode::usage,
                fmt::format("{}: {}; write 127.0.0.1, or add --resolve {}:{}:127.0.0.1", option,
                            why, parsed.host, parsed.port));
  }
  // `localhost` stands for both 127.0.0.1 and ::1, so all loopback addresses count as one.
  const auto is_loopback = [](const Address& a) { return a.is_loopback() || a.is_any(); };
  const auto refuse_if_there = [&](const sys::Socket& listener) {
    const auto& [bound, port] = listener.local;
    if (port == parsed.port &&
        (bound.is_any() || bound == *address || (is_loopback(bound) && is_loopback(*address)))) {
      throw Fatal(ExitCode::failed, fmt::format("port {} is taken before COMMAND has started; stop "
                                                "what listens there, or use another port",
                                                port));
    }
  };
  sys::Budget all{std::numeric_limits<int>::max()};
  or_fatal(sys::SocketListing{{}, {}}.resume(all, refuse_if_there), ExitCode::failed,
           "cannot tell whether the port is free");
}

void LoadClient::send() {
  start_ = context_.loop.now();
  // The server's end cuts every request off, so this is only a last bound.
  const auto timeout = context_.options.start_timeout + context_.options.grace_period + 5s;
  if (kind_ != ClientKind::program) return start_transfer(timeout);
  const sys::ProgramOptions how{.timeout = timeout, .capture = 64 << 20, .quote_errors = true};
  program_.emplace(context_.loop, context_.reaper, context_.options.program, how,
                   [this](const Result<std::string>& output) {
                     program_.reset();
                     if (output) return report({}, 0, "");
                     report(Cause::server_error, 0, output.error());
                   });
}

void LoadClient::start_transfer(Duration timeout) {
  const auto& options = context_.options;
  auto request = http::status_request(options.data ? "POST" : "GET", std::string{url_}, timeout);
  request.keep_alive = kind_ != ClientKind::fresh;
  request.body = options.data.value_or("");
  const auto is_type = [](const auto& line) { return to_lower(line).starts_with("content-type:"); };
  if (trim(request.body).find_first_of("{[") == 0 &&
      std::ranges::none_of(options.plan.http.headers, is_type)) {
    request.headers.emplace_back("Content-Type: application/json");
  }
  idle_watch_ = {};
  written_ = false;
  // A Multi comes first, because it initialises libcurl.
  if (!multi_) multi_.emplace(context_.loop);
  or_fatal(transfer_.emplace(std::move(request)).prepare(options.plan.http), ExitCode::failed);
  CURL* const easy = transfer_->handle();
  if (!options.method.empty())
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, options.method.c_str());
  if (options.method == "HEAD") curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
  curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, &LoadClient::on_open);
  curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, this);
  curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, &LoadClient::on_request);
  curl_easy_setopt(easy, CURLOPT_PREREQDATA, this);
  const auto done = [this](const auto& code) { finish(or_fatal(code, ExitCode::failed)); };
  or_fatal(multi_->start(easy, done), ExitCode::failed);
}

curl_socket_t LoadClient::on_open(void* self, curlsocktype, curl_sockaddr* address) noexcept {
  // With a kept connection, libcurl opens another only to replace it or to repeat the request.
  if (static_cast<LoadClient*>(self)->kept_socket_ >= 0) return CURL_SOCKET_BAD;
  // --resolve may list more addresses than the one that was checked at the start.
  const auto peer = sys::to_endpoint(&address->addr);
  if (!peer || !sys::is_local(peer->address)) return CURL_SOCKET_BAD;
  return ::socket(address->family, address->socktype | SOCK_CLOEXEC | SOCK_NONBLOCK,
                  address->protocol);
}

int LoadClient::on_request(void* self, char*, char*, int, int) noexcept {
  auto& client = *static_cast<LoadClient*>(self);
  // libcurl itself does not look at a connection that it has checked within the last second.
  pollfd closed{client.kept_socket_, POLLRDHUP, 0};
  client.written_ = ::poll(&closed, 1, 0) <= 0;
  return client.written_ ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
}

void LoadClient::finish(CURLcode code) {
  const auto reply = transfer_->conclude(code, context_.options.plan.http);
  const bool found_closed = std::exchange(kept_socket_, -1) >= 0 && !written_;
  long status = 0;
  curl_easy_getinfo(transfer_->handle(), CURLINFO_RESPONSE_CODE, &status);
  if (code == CURLE_OK && kind_ != ClientKind::fresh) {
    curl_easy_getinfo(transfer_->handle(), CURLINFO_ACTIVESOCKET, &kept_socket_);
  }
  multi_->release();
  transfer_.reset();
  if (found_closed) return disconnect();
  if (kept_socket_ >= 0) {
    idle_watch_ = context_.loop.watch(kept_socket_, POLLRDHUP, [this](short) { disconnect(); });
  }
  if (reply && status < 500) return report({}, status, "");
  auto cause = status == 0 ? Cause::reset : Cause::cut_short;
  if (!written_ && code == CURLE_COULDNT_CONNECT) cause = Cause::refused;
  report(reply ? Cause::server_error : cause, status, http::check_reply(reply).error());
}

void LoadClient::report(std::optional<Cause> failure, long status, std::string problem) {
  done_({kind_, start_ - context_.origin, context_.loop.now() - context_.origin, failure, status,
         std::move(problem), url_});
}

void LoadClient::disconnect() {
  idle_watch_ = {};
  kept_socket_ = -1;
  multi_.reset();
}

}  // namespace ebbtide::rehearse
