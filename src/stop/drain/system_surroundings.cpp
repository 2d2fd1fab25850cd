#include "ebbtide/stop/drain/system_surroundings.hpp"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/http/url.hpp"
#include "ebbtide/base/sys/files.hpp"
#include "ebbtide/base/sys/network.hpp"
#include "ebbtide/base/sys/program.hpp"
#include "ebbtide/stop/databases/sessions.hpp"
#include "ebbtide/stop/report/termination_log.hpp"
#include "ebbtide/stop/sources/factory.hpp"
#include "ebbtide/stop/traffic/kernel_sampler.hpp"

namespace ebbtide::drain {
namespace {

http::Request request_for(const Call& call, const HttpOptions& options, Duration timeout) {
  auto request = http::status_request(call.method, call.url, timeout);
  request.body = call.data;
  // libcurl labels any body as a form, which a JSON API such as Trino's refuses.
  const bool is_json = trim(request.body).find_first_of("{[\"") == 0;
  const bool has_type = std::ranges::any_of(options.headers, [](const std::string& header) {
    return to_lower(header).starts_with("content-type:");
  });
  if (is_json && !has_type) request.headers.emplace_back("Content-Type: application/json");
  return request;
}

struct RequestOrProgram final : PendingCall {
  std::optional<http::Client> client;
  std::optional<sys::ProgramRun> program;
};

/// The containers of a pod run one copy of the binary, from a shared volume. A flag is a read lock
/// on one byte of that file. That needs no writable folder, works between users, and ends with the
/// process.
class LockedBytes final : public PodFlags {
 public:
  void set(std::int64_t flag, bool is_raised) override {
    struct flock lock{.l_type = F_UNLCK, .l_whence = SEEK_SET, .l_start = flag, .l_len = 1};
    if (is_raised) lock.l_type = F_RDLCK;
    ::fcntl(binary_.get(), F_OFD_SETLK, &lock);
  }

  std::optional<std::int64_t> lowest(std::int64_t first, std::int64_t last) const override {
    // The kernel names one lock in a range, and not always the lowest.
    std::optional<std::int64_t> found;
    while (first <= last) {
      struct flock other{
          .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = first, .l_len = last - first + 1};
      if (::fcntl(binary_.get(), F_OFD_GETLK, &other) != 0 || other.l_type == F_UNLCK) break;
      found = std::max<std::int64_t>(other.l_start, first);
      last = *found - 1;
    }
    return found;
  }

 private:
  sys::Fd binary_ = sys::open_file("/proc/self/exe", O_RDONLY);
};

}  // namespace

std::unique_ptr<traffic::Sampler> SystemSurroundings::make_sampler(sys::Scope scope,
                                                                   Instant origin) {
  return std::make_unique<traffic::KernelSampler>(plan_, scope, own_, origin);
}

std::unique_ptr<sources::Source> SystemSurroundings::make_source(sys::Scope scope) {
  if (!ends_sessions(plan_.source))
    return sources::make_source(plan_, loop_, reaper_, own_sockets());
  const auto mode = purpose_ == Purpose::drain ? databases::Mode::end_idle : databases::Mode::look;
  return databases::make_session_source(plan_, loop_, reaper_, log_, scope, mode);
}

bool SystemSurroundings::is_page_local() const {
  const auto page = plan_.only_page();
  if (page.empty()) return false;
  if (!plan_.http.unix_socket.empty()) return true;
  // A name that takes a lookup may be anywhere, so it is not local.
  const auto url = http::parse_url(page);
  const auto address = url ? http::known_address(*url, plan_.http) : std::nullopt;
  return address && sys::is_local(*address);
}

std::unique_ptr<PendingCall> SystemSurroundings::start_call(const Call& call, Duration timeout,
                                                            std::function<void(Status)> done) {
  auto pending = std::make_unique<RequestOrProgram>();
  if (call.url.empty()) {
    pending->program.emplace(
        loop_, reaper_, call.program, sys::ProgramOptions{.timeout = timeout},
        [done](const auto& output) { done(output ? Status{Done{}} : output.failure()); });
  } else {
    pending->client.emplace(loop_, plan_.http, own_sockets());
    pending->client->send(request_for(call, plan_.http, timeout),
                          [done](const auto& reply) { done(http::check_reply(reply)); });
  }
  return pending;
}

std::unique_ptr<PodFlags> SystemSurroundings::open_pod_flags() {
  return std::make_unique<LockedBytes>();
}

void SystemSurroundings::write_termination_message(const report::Summary& summary) {
  report::write_termination_log(summary);
}

}  // namespace ebbtide::drain
