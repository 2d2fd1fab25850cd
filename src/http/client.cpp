#include "ebbtide/http/client.hpp"

#include <map>

#include "ebbtide/http/transfer.hpp"

namespace ebbtide::http {

/// A multi handle, with its sockets and its timer on the loop.
class Client::Multi {
 public:
  explicit Multi(Client& client) : client_(client) {
    static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (started == CURLE_OK) handle_ = curl_multi_init();
    if (handle_ == nullptr) return;
    curl_multi_setopt(handle_, CURLMOPT_SOCKETFUNCTION, &Multi::on_socket);
    curl_multi_setopt(handle_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(handle_, CURLMOPT_TIMERFUNCTION, &Multi::on_timer);
    curl_multi_setopt(handle_, CURLMOPT_TIMERDATA, this);
#if CURL_AT_LEAST_VERSION(8, 20, 0)
    // From this version the resolver threads are the multi handle's, and closing would join them.
    curl_multi_setopt(handle_, CURLMOPT_QUICK_EXIT, 1L);
#endif
  }
  Multi(const Multi&) = delete;
  Multi& operator=(const Multi&) = delete;
  ~Multi() {
    release();
    curl_multi_cleanup(handle_);
  }

  Status start(Request request, const Callback& done) {
    release();
    if (handle_ == nullptr) return Error{"libcurl could not start"};
    auto transfer = std::make_unique<Transfer>(std::move(request));
    if (auto prepared = transfer->prepare(client_.options_); !prepared) return prepared;
    // A quick exchange can be over before libcurl asks us to watch its socket.
    curl_easy_setopt(transfer->handle(), CURLOPT_CLOSESOCKETFUNCTION, &Multi::on_close);
    curl_easy_setopt(transfer->handle(), CURLOPT_CLOSESOCKETDATA, this);
    done_ = done;
    if (const auto code = curl_multi_add_handle(handle_, transfer->handle())) {
      return Error{curl_multi_strerror(code)};
    }
    transfer_ = std::move(transfer);
    return Done{};
  }

 private:
  /// Runs `work` for a libcurl callback, through which no exception may pass.
  template <typename Work>
  static int guarded(Work work) noexcept {
    try {
      work();
      return 0;
    } catch (const std::exception&) {
      return -1;
    }
  }

  static int on_socket(CURL* /*easy*/, curl_socket_t fd, int what, void* self, void* /*mark*/) {
    return guarded([&] { static_cast<Multi*>(self)->watch(fd, what); });
  }

  static int on_timer(CURLM* /*handle*/, long milliseconds, void* self) {
    return guarded([&] { static_cast<Multi*>(self)->set_timer(milliseconds * 1ms); });
  }

  static int on_close(void* self, curl_socket_t fd) {
    guarded([&] { static_cast<Multi*>(self)->watch(fd, CURL_POLL_REMOVE); });
    return ::close(fd);
  }

  void watch(int fd, int what) {
    watches_.erase(fd);
    if (client_.observer_) client_.observer_(fd);
    if (what == CURL_POLL_REMOVE) return;
    const int events =
        ((what & CURL_POLL_IN) != 0 ? POLLIN : 0) | ((what & CURL_POLL_OUT) != 0 ? POLLOUT : 0);
    watches_[fd] = client_.loop_.watch(fd, static_cast<short>(events), [this, fd](short ready) {
      act(fd, ((ready & (POLLIN | POLLHUP)) != 0 ? CURL_CSELECT_IN : 0) |
                  ((ready & POLLOUT) != 0 ? CURL_CSELECT_OUT : 0) |
                  ((ready & (POLLERR | POLLNVAL)) != 0 ? CURL_CSELECT_ERR : 0));
    });
  }

  void set_timer(Duration delay) {
    timer_ = {};
    if (delay >= 0s) timer_ = client_.loop_.after(delay, [this] { act(CURL_SOCKET_TIMEOUT, 0); });
  }

  void act(curl_socket_t fd, int events) {
    int left = 0;
    const CURLMcode code = curl_multi_socket_action(handle_, fd, events, &left);
    if (!transfer_) return;
    if (code != CURLM_OK) return finish(Error{curl_multi_strerror(code)});
    const CURLMsg* const message = curl_multi_info_read(handle_, &left);
    if (message == nullptr || message->msg != CURLMSG_DONE) return;
    finish(transfer_->conclude(message->data.result, client_.options_));
  }

  void finish(Result<Response> result) {
    release();
    std::exchange(done_, nullptr)(std::move(result));
  }

  void release() {
    if (transfer_) curl_multi_remove_handle(handle_, transfer_->handle());
    transfer_.reset();
  }

  Client& client_;
  CURLM* handle_ = nullptr;
  std::map<int, sys::Ticket> watches_;
  sys::Ticket timer_;
  std::unique_ptr<Transfer> transfer_;
  Callback done_;
};

Client::Client(sys::Loop& loop, HttpOptions options, SocketObserver observer)
    : loop_(loop), options_(std::move(options)), observer_(std::move(observer)) {}

Client::~Client() = default;

void Client::send(Request request, Callback done) {
  failure_ = {};
  if (!multi_) multi_ = std::make_unique<Multi>(*this);
  const auto started = multi_->start(std::move(request), done);
  if (started) return;
  multi_.reset();
  failure_ = loop_.after(0s, [done = std::move(done), why = started.error()] { done(Error{why}); });
}

void Client::close() {
  failure_ = {};
  multi_.reset();
}

}  // namespace ebbtide::http
