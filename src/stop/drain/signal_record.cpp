#include "ebbtide/stop/drain/signal_record.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <array>
#include <cstdio>
#include <functional>
#include <utility>

#include <fmt/format.h>

#include "ebbtide/base/core/text.hpp"
#include "ebbtide/base/sys/files.hpp"

namespace ebbtide::drain {
namespace {

constexpr const char* folder = "/dev/shm/";
constexpr const char* claim_suffix = "-claim";

/// How the names of our records begin. It is empty without /proc.
std::string name_prefix() {
  struct stat pid_namespace{};
  if (::stat("/proc/self/ns/pid", &pid_namespace) != 0) return "";
  return fmt::format("ebbtide-1-{}-{}-", ::geteuid(), pid_namespace.st_ino);
}

/// Anyone may write to the folder, so a link or another user's file proves nothing.
bool is_ours(const struct stat& file) {
  return S_ISREG(file.st_mode) && file.st_uid == ::geteuid() && file.st_nlink == 1;
}

bool is_our_file(const std::string& path) {
  struct stat file{};
  return ::lstat(path.c_str(), &file) == 0 && is_ours(file);
}

/// Calls `visit` with each of our files, and with its process if that still runs.
void for_each_record(
    const std::function<void(const std::string&, const std::optional<sys::ProcessInfo>&)>& visit) {
  const auto prefix = name_prefix();
  if (prefix.empty() || !sys::proc_is_usable()) return;
  sys::Directory records{folder};
  while (const auto name = records.next()) {
    const auto path = folder + std::string{*name};
    if (!name->starts_with(prefix) || !is_our_file(path)) continue;
    const auto [pid, rest] = cut(name->substr(prefix.size()), '-');
    const auto process = sys::read_process(parse_integer<pid_t>(pid).value_or(0));
    const bool runs =
        process && process->start == parse_integer<std::uint64_t>(cut(rest, '-').first);
    visit(path, runs ? process : std::nullopt);
  }
}

/// FNV-1a, which unlike std::hash is the same in every build.
std::uint32_t digest(std::span<const Call> calls) {
  std::uint32_t hash = 2166136261U;
  for (const auto& call : calls) {
    const auto text = join({call.method, call.url, call.data, join(call.program, nul), ""}, nul);
    for (const unsigned char c : text) hash = (hash ^ c) * 16777619U;
  }
  return hash;
}

}  // namespace

SignalRecord::SignalRecord(const std::optional<sys::ProcessInfo>& process, const TargetSpec& spec,
                           std::span<const Call> calls)
    : content_(spec.describe()), call_suffix_(fmt::format("-call-{}", digest(calls))) {
  const auto prefix = name_prefix();
  if (process && !prefix.empty()) {
    stem_ = fmt::format("{}{}{}-{}", folder, prefix, process->pid, process->start);
  }
}

Result<SignalRecord::Claim> SignalRecord::claim(Step step) const {
  if (stem_.empty()) return Error{"/proc does not show the process, to name it in /dev/shm"};
  if (is_sent(step)) return Claim{Turn::taken};
  const auto record = path(step);
  const auto name = record + claim_suffix;
  auto lock = sys::open_file(name, O_WRONLY | O_CREAT | O_NOFOLLOW, 0600);
  if (!lock) return sys::system_error("cannot create " + name);
  const bool locked = ::flock(lock.get(), LOCK_EX | LOCK_NB) == 0;
  const int lock_error = errno;
  // The previous holder may have committed since the first look.
  if (is_sent(step)) {
    ::unlink(name.c_str());
    return Claim{Turn::taken};
  }
  struct stat file{};
  if (::fstat(lock.get(), &file) != 0 || !is_ours(file))
    return Error{name + " is not a file of ours"};
  if (!locked && lock_error == EWOULDBLOCK) return Claim{Turn::busy};
  if (!locked) return sys::system_error("cannot lock " + name, lock_error);
  if (struct stat other{}; ::lstat(record.c_str(), &other) == 0) {
    return Error{record + " is not a file of ours"};
  }
  if (::ftruncate(lock.get(), 0) == 0) (void)sys::write_all(lock.get(), content_);
  return Claim{.was_abandoned = file.st_size > 0, .lock = std::move(lock)};
}

void SignalRecord::commit(Step step) const {
  std::rename((path(step) + claim_suffix).c_str(), path(step).c_str());
}

bool SignalRecord::is_sent(Step step) const { return !stem_.empty() && is_our_file(path(step)); }

void SignalRecord::erase() const {
  if (stem_.empty()) return;
  for_each_record([this](const std::string& name, const auto& /*process*/) {
    if ((name + "-").starts_with(stem_ + "-")) ::unlink(name.c_str());
  });
}

std::string SignalRecord::path(Step step) const {
  const auto suffixes =
      std::to_array<const char*>({"-notify", call_suffix_.c_str(), "", "-deadline", "-final"});
  return stem_ + suffixes.at(static_cast<std::size_t>(step));
}

std::optional<sys::ProcessInfo> find_signalled(const TargetSpec& spec) {
  std::optional<sys::ProcessInfo> found;
  for_each_record([&](const auto& path, const auto& process) {
    const auto text = sys::read_file(path);
    if (process && text && *text == spec.describe()) found = process;
  });
  return found;
}

void remove_stale_records() {
  for_each_record([](const auto& path, const auto& process) {
    if (!process) ::unlink(path.c_str());
  });
}

}  // namespace ebbtide::drain
