#include "ebbtide/base/http/transfer.hpp"

#include <fmt/format.h>

#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/http/credentials.hpp"
#include "ebbtide/base/http/url.hpp"
#include "ebbtide/base/sys/fd.hpp"

namespace ebbtide::http {
namespace {

ErrorKind kind_of(CURLcode code) {
  switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
      return ErrorKind::unreachable;
    case CURLE_OPERATION_TIMEDOUT:
      return ErrorKind::timed_out;
    case CURLE_PEER_FAILED_VERIFICATION:
      return ErrorKind::untrusted;
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_BAD_FUNCTION_ARGUMENT:  // With OpenSSL, a key that cannot be loaded.
    case CURLE_URL_MALFORMAT:
    case CURLE_OUT_OF_MEMORY:
      return ErrorKind::permanent;
    default:
      return ErrorKind::other;
  }
}

}  // namespace

void Transfer::set_list(CURLoption option, const std::vector<std::string>& entries) {
  if (entries.empty()) return;
  List& list = lists_.emplace_back(nullptr, curl_slist_free_all);
  for (const auto& entry : entries) {
    curl_slist* const head = curl_slist_append(list.get(), entry.c_str());
    if (head == nullptr) throw std::bad_alloc{};
    if (!list) list.reset(head);
  }
  set(option, list.get());
}

Status Transfer::prepare(const HttpOptions& options) {
  easy_.reset(curl_easy_init());
  if (!easy_) return Error{"libcurl could not start", ErrorKind::permanent};
  set(CURLOPT_URL, request_.url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  set(CURLOPT_USERAGENT, "ebbtide");
  set(CURLOPT_NOSIGNAL, 1L);
  // Without it, giving up on a name lookup waits for the resolver thread.
  set(CURLOPT_QUICK_EXIT, 1L);
  set(CURLOPT_TIMEOUT_MS, std::max<long>(request_.timeout / 1ms, 1));
  set(CURLOPT_FORBID_REUSE, request_.keep_alive ? 0L : 1L);
  set(CURLOPT_ERRORBUFFER, detail_.data());
  set(CURLOPT_WRITEFUNCTION, &Transfer::on_data);
  set(CURLOPT_WRITEDATA, this);
  if (request_.method != "GET") {
    set(CURLOPT_POSTFIELDS, request_.body.c_str());
    set(CURLOPT_POSTFIELDSIZE, static_cast<long>(request_.body.size()));
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
  }
  if (auto status = set_headers(options); !status) return status;
  // This overrides the proxy variables. A libcurl without proxies refuses it, which is no error.
  curl_easy_setopt(handle(), CURLOPT_PROXY, "");
  if (!options.unix_socket.empty()) set(CURLOPT_UNIX_SOCKET_PATH, options.unix_socket.c_str());
  set_list(CURLOPT_RESOLVE, options.resolve);
  if (!options.connect_to.empty()) set_list(CURLOPT_CONNECT_TO, {"::" + options.connect_to});
  if (to_lower(request_.url).starts_with("https:")) set_tls(options);
  if (setup_ != CURLE_OK) return Error{curl_easy_strerror(setup_), ErrorKind::permanent};
  return Done{};
}

Status Transfer::set_headers(const HttpOptions& options) {
  auto headers = options.headers;
  headers.insert(headers.end(), request_.headers.begin(), request_.headers.end());
  if (!options.token_file.empty()) {
    const auto bearer = bearer_header(options.token_file);
    if (!bearer) return bearer.failure();
    headers.push_back(*bearer);
  }
  for (auto& header : headers) {
    const auto valid = check_header(header);
    if (!valid) return Error{"a header: " + valid.error(), ErrorKind::permanent};
    // libcurl leaves out `Name:`, and sends `Name;` as an empty header.
    if (const auto name = empty_header_name(header)) header = std::string{*name} + ";";
  }
  set_list(CURLOPT_HTTPHEADER, headers);
  return Done{};
}

void Transfer::set_tls(const HttpOptions& options) {
  if (options.insecure) {
    set(CURLOPT_SSL_VERIFYPEER, 0L);
    set(CURLOPT_SSL_VERIFYHOST, 0L);
  } else if (options.cacert.empty()) {
    set_pem({.path = system_ca_bundle()}, CURLOPT_CAINFO, CURLOPT_CAINFO_BLOB);
  } else {
    // Trust the given authority alone, not a directory that libcurl was built with as well.
    curl_easy_setopt(handle(), CURLOPT_CAPATH, nullptr);
    set_pem(options.cacert, CURLOPT_CAINFO, CURLOPT_CAINFO_BLOB);
  }
  set_pem(options.cert, CURLOPT_SSLCERT, CURLOPT_SSLCERT_BLOB);
  set_pem(options.key.empty() ? options.cert : options.key, CURLOPT_SSLKEY, CURLOPT_SSLKEY_BLOB);
}

void Transfer::set_pem(const Pem& pem, CURLoption as_file, CURLoption as_blob) {
  if (!pem.text.empty()) {
    // mbedTLS takes text for PEM only if its length includes the final NUL.
    curl_blob blob{const_cast<char*>(pem.text.c_str()), pem.text.size() + 1, CURL_BLOB_COPY};
    set(as_blob, &blob);
  } else if (!pem.path.empty()) {
    set(as_file, pem.path.c_str());
  }
}

std::size_t Transfer::on_data(char* data, std::size_t /*one*/, std::size_t size,
                              void* self) noexcept try {
  return static_cast<Transfer*>(self)->take({data, size}) ? size : 0;
} catch (const std::exception&) {
  return 0;
}

bool Transfer::take(std::string_view piece) {
  response_.status = static_cast<int>(number(CURLINFO_RESPONSE_CODE));
  if (response_.ok() && request_.on_body) {
    if (const auto status = request_.on_body(piece); !status) refusal_ = status.failure();
    return !refusal_;
  }
  response_.body += take_prefix(piece, request_.body_limit - response_.body.size());
  if (!piece.empty() && response_.ok()) {
    refusal_ = Error{fmt::format("the reply is longer than {} bytes", request_.body_limit)};
  }
  return piece.empty();
}

long Transfer::number(CURLINFO info) const {
  long value = 0;
  curl_easy_getinfo(handle(), info, &value);
  return value;
}

Result<Response> Transfer::conclude(CURLcode code, const HttpOptions& options) {
  if (refusal_) return *refusal_;
  response_.status = static_cast<int>(number(CURLINFO_RESPONSE_CODE));
  const bool cut_short = code == CURLE_WRITE_ERROR && !response_.ok();
  if (code != CURLE_OK && !cut_short) return Error{explain(code, options), kind_of(code)};
  curl_off_t length = -1;
  curl_easy_getinfo(handle(), CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
  curl_header* encoding = nullptr;
  curl_easy_header(handle(), "Transfer-Encoding", 0, CURLH_HEADER, -1, &encoding);
  response_.has_known_end = length >= 0 || response_.status == 204 ||
                            (encoding != nullptr && contains(to_lower(encoding->value), "chunked"));
  const char* location = nullptr;
  curl_easy_getinfo(handle(), CURLINFO_REDIRECT_URL, &location);
  if (location != nullptr && response_.status / 100 == 3) response_.location = location;
  curl_off_t seconds = 0;
  curl_easy_getinfo(handle(), CURLINFO_RETRY_AFTER, &seconds);
  if (seconds > 0) response_.retry_after = std::min<curl_off_t>(seconds, 24h / 1s) * 1s;
  return std::move(response_);
}

std::string Transfer::explain(CURLcode code, const HttpOptions& options) const {
  const std::string detail{trim(detail_[0] != 0 ? detail_.data() : curl_easy_strerror(code))};
  const bool tls = to_lower(request_.url).starts_with("https:");
  const auto advise = [&](std::string_view problem, std::string_view remedy) {
    return fmt::format("{} ({}); {}", problem, detail, remedy);
  };
  switch (code) {
    case CURLE_OPERATION_TIMEDOUT:
      return "timed out after " + format_duration(request_.timeout);
    case CURLE_COULDNT_CONNECT: {
      // libcurl's own text has the elapsed time, so a repeated failure would always look new.
      const auto cause = static_cast<int>(number(CURLINFO_OS_ERRNO));
      if (cause == ECONNREFUSED) return "connection refused";
      return cause != 0 ? sys::system_error("cannot connect", cause).message : "cannot connect";
    }
    case CURLE_PEER_FAILED_VERIFICATION: {
      const auto lower = to_lower(detail);
      const bool name = contains(lower, "not match") || contains(lower, "name matches");
      const bool trust =
          contains(lower, "trusted") || contains(lower, "issuer") || contains(lower, "self");
      return name && !trust
                 ? advise("the server's certificate is for another name",
                          "put that name in the URL, with --resolve")
                 : advise("the server's certificate is not trusted", "give its CA with --cacert");
    }
    case CURLE_SSL_CACERT_BADFILE:
      return advise("the CA certificate cannot be read", "give a valid one in PEM format");
    case CURLE_SSL_CERTPROBLEM:
      return advise("the client certificate or its key cannot be used",
                    "give a matching pair in PEM format");
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR:
    case CURLE_GOT_NOTHING:
      if (!tls || response_.status != 0) return detail;
      // In TLS 1.3 a client learns that its certificate was wanted or refused only after its own
      // handshake has ended, and often by no more than a closed connection.
      return advise("TLS failed",
                    options.cert.empty()
                        ? "if the server wants a client certificate, give --cert and --key"
                        : "the server may not accept the client certificate in --cert");
    default:
      return detail;
  }
}

}  // namespace ebbtide::http
