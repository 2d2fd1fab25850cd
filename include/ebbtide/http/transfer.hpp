#pragma once

#include <array>
#include <memory>
#include <optional>

#include <curl/curl.h>

#include "ebbtide/core/http_options.hpp"
#include "ebbtide/http/request.hpp"

namespace ebbtide::http {

/// One request as a libcurl easy handle. Client runs it, between `prepare` and `conclude`.
class Transfer {
 public:
  explicit Transfer(Request request) : request_(std::move(request)) {}
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  Status prepare(const HttpOptions& options);
  CURL* handle() const { return easy_.get(); }

  /// Turns libcurl's result into a Response, or into an Error with its kind, cause and remedy.
  Result<Response> conclude(CURLcode code, const HttpOptions& options);

 private:
  template <auto release>
  struct Releaser {
    template <typename T>
    void operator()(T* owned) const {
      release(owned);
    }
  };
  using List = std::unique_ptr<curl_slist, Releaser<curl_slist_free_all>>;

  template <typename T>
  void set(CURLoption option, T value);
  static void append(List& list, const std::string& entry);
  Status set_headers(const HttpOptions& options);
  void set_route(const HttpOptions& options);
  void set_tls(const HttpOptions& options);
  void set_pem(const Pem& pem, CURLoption as_file, CURLoption as_blob);
  static std::size_t on_data(char* data, std::size_t, std::size_t size, void* self) noexcept;
  bool take(std::string_view piece);
  long number(CURLINFO info) const;
  std::string explain(CURLcode code, const HttpOptions& options) const;

  Request request_;
  Response response_;
  std::optional<Error> refusal_;
  CURLcode setup_ = CURLE_OK;
  std::array<char, CURL_ERROR_SIZE> detail_{};
  List headers_;
  List resolve_;
  List connect_to_;
  std::unique_ptr<CURL, Releaser<curl_easy_cleanup>> easy_;
};

}  // namespace ebbtide::http
