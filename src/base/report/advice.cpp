#include "ebbtide/base/report/advice.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace ebbtide::report {
namespace {

std::string spell(SleepSetting setting, Duration sleep) {
  return fmt::format("`{} {}`", setting == SleepSetting::option ? "--sleep" : "ebbtide/sleep:",
                     format_duration(sleep));
}

}  // namespace

Duration shortest_sleep(Duration traffic_ended, Duration gap, std::optional<Duration> spread) {
  const auto silence = std::clamp<Duration>(20 * gap, 1250ms, 4s);
  const auto scatter = spread ? std::max(traffic_ended / 6, 3 * *spread) : traffic_ended / 2;
  return std::chrono::ceil<std::chrono::seconds>(traffic_ended + std::max(scatter, silence));
}

Advice advise_shorter_sleep(Duration traffic_ended, Duration sleep, SleepSetting setting,
                            std::string_view when, std::optional<Duration> enough) {
  const auto advised = enough.value_or(shortest_sleep(traffic_ended));
  return {"shorter_sleep",
          fmt::format("Traffic ended within {}{}; {} would save {}, unless the server works on "
                      "after a reply, which cannot be seen.",
                      format_elapsed(traffic_ended), when, spell(setting, advised),
                      format_duration(sleep - advised)),
          advised};
}

Advice advise_longer_sleep(Duration traffic_ended, Duration sleep, SleepSetting setting,
                           std::string_view when) {
  const auto enough = shortest_sleep(std::max(traffic_ended, sleep));
  return {"late_balancer",
          fmt::format("The balancer outlasted the sleep of {}{}, with traffic until {}; sleep "
                      "longer, with {}{}.",
                      format_duration(sleep), when, format_elapsed(traffic_ended),
                      spell(setting, enough),
                      // The policy lengthens the grace period by itself.
                      setting == SleepSetting::option ? " and a grace period above that" : ""),
          enough};
}

Advice advise_stating_command(std::string_view when) {
  return {"ignores_term",
          fmt::format("The server was killed{}, as happens when PID 1 ignores TERM; state the "
                      "container's `command`, so that ebbtide can run as its wrapper.",
                      when)};
}

Advice advise_more_grace(std::string_view when) {
  return {"needs_grace",
          fmt::format("The server was still at work when its time ran out{}; it needs a longer "
                      "grace period.",
                      when)};
}

}  // namespace ebbtide::report
