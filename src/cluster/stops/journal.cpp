#include "ebbtide/cluster/stops/journal.hpp"

#include <sys/random.h>

#include <utility>

#include <fmt/core.h>

namespace ebbtide::stops {
namespace {

/// It begins with a letter, so that no log store takes it for a number.
std::string new_series(Instant now) {
  std::uint64_t bits = 0;
  if (::getrandom(&bits, sizeof bits, 0) < 0) bits = now.time_since_epoch().count();
  return fmt::format("w{:016x}", bits);
}

}  // namespace

Journal::Journal(kube::BlockingRunner& runner, report::Log& log, WatchLine watched, Print print,
                 Record* record)
    : runner_(runner),
      log_(log),
      last_(std::move(watched)),
      print_(std::move(print)),
      record_(record) {
  last_.series = new_series(runner.now());
}

std::optional<WatchLine> Journal::open(const std::function<void(const Stop&)>& recall) {
  if (record_ == nullptr) return std::nullopt;
  for (bool said = false; !record_->try_lock(); runner_.pause(1s)) {
    if (!std::exchange(said, true)) log_.warn("locked", "another watcher has the record; waiting");
  }
  std::optional<WatchLine> position;
  std::string series;
  std::uint64_t number = 0;
  record_->read_recent([&](const WatchLine& line) {
    // The heartbeat comes last, and may be left over from an earlier series.
    const bool is_heartbeat = line.kind == LineKind::heartbeat;
    if (is_heartbeat && line.series != series) return;
    number = is_heartbeat ? std::max(number, line.number) : line.number;
    series = line.series;
    if (line.stop) {
      recorded_.insert(line.stop->identity());
      recall(*line.stop);
    } else {
      position = line;
    }
  });
  if (!position || position->series != series || position->namespace_name != last_.namespace_name ||
      position->selector != last_.selector) {
    return std::nullopt;
  }
  last_.series = series;
  last_.number = number;
  return position;
}

WatchLine Journal::make_line(LineKind kind) const {
  auto line = last_;
  line.kind = kind;
  line.time = runner_.wall_time();
  return line;
}

bool Journal::write(const Stop& stop) {
  if (recorded_.contains(stop.identity())) return false;
  // An exit from before the restart is shown both by the first list and by the resumed watch.
  if (stop.exited_at && *stop.exited_at - worst_clock_error <= restarted_at_) {
    recorded_.insert(stop.identity());
  }
  auto line = make_line(LineKind::stop);
  line.stop = stop;
  publish(line);
  return true;
}

WatchLine Journal::write(LineKind kind, std::string reason, std::optional<kube::Timestamp> since) {
  auto line = make_line(kind);
  line.reason = std::move(reason);
  line.since = since;
  if (kind == LineKind::start && last_.number > 0) restarted_at_ = line.time;
  publish(line);
  return line;
}

void Journal::publish(WatchLine& line) {
  line.number = ++last_.number;
  const auto text = to_text(line);
  if (record_ != nullptr) check(record_->append(text));
  print(text);
}

void Journal::write_heartbeat(const std::string& resource_version) {
  auto line = make_line(LineKind::heartbeat);
  line.resource_version = resource_version;
  const auto text = to_text(line);
  if (runner_.now() >= printed_at_ + heartbeat_period) print(text);
  next_heartbeat_ = printed_at_ + heartbeat_period;
  if (record_ == nullptr) return;
  check(record_->replace_heartbeat(text));
  next_heartbeat_ = std::min(next_heartbeat_, runner_.now() + Record::heartbeat_period);
}

void Journal::print(std::string_view text) {
  printed_at_ = runner_.now();
  print_(text);
}

void Journal::check(const Status& recorded) {
  if (std::exchange(record_failed_, !recorded) || recorded) return;
  log_.error("record", recorded.error() + "; the record is behind until this is mended");
}

}  // namespace ebbtide::stops
