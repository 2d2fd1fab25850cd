#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "ebbtide/base/core/time.hpp"

/// The advice that `stops report` and `rehearse` both give. In each function, `when` says which
/// stops showed the fault, as in ` in 3 of 62 stops`. It begins with a blank, or is empty.
namespace ebbtide::report {

struct Advice {
  std::string_view name;          ///< Short and stable, for scripts: `late_balancer`.
  std::string text;               ///< One sentence: what was seen, and what to do about it.
  std::optional<Duration> sleep;  ///< The sleep that the text suggests, if it suggests one.
};

/// How the reader sets a sleep: by `--sleep 3s`, or by `ebbtide/sleep: 3s`.
enum class SleepSetting { option, annotation };

/// The shortest sleep that is safe if traffic has never lasted longer than `traffic_ended`, in
/// whole seconds. Its margin is half of that time. With many stops it follows their `spread`, the
/// time between the latest and the third latest end: an end that stands alone shows that a later
/// one may come. The margin is also long enough for a stop to tell that the traffic has ended, if
/// the requests are `gap` apart on average.
Duration shortest_sleep(Duration traffic_ended, Duration gap = {},
                        std::optional<Duration> spread = {});

/// `sleep` is longer than `enough`, which is `shortest_sleep(traffic_ended)` unless it is given.
Advice advise_shorter_sleep(Duration traffic_ended, Duration sleep, SleepSetting setting,
                            std::string_view when = {}, std::optional<Duration> enough = {});

/// New connections kept coming for `traffic_ended`, which `sleep` does not cover.
Advice advise_longer_sleep(Duration traffic_ended, Duration sleep, SleepSetting setting,
                           std::string_view when = {});

/// The server was PID 1, and was killed because TERM had no effect on it.
Advice advise_stating_command(std::string_view when = {});

/// The server, or its requests, still ran when the time was up.
Advice advise_more_grace(std::string_view when = {});

}  // namespace ebbtide::report
