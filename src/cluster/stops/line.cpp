#include "ebbtide/cluster/stops/line.hpp"

#include <algorithm>

#include "ebbtide/base/core/escape.hpp"
#include "ebbtide/cluster/kube/names.hpp"
#include "ebbtide/cluster/stops/field_values.hpp"

namespace ebbtide::stops {
namespace {

using report::Json;

/// In the order of LineKind.
constexpr std::array<std::string_view, 7> kinds{
    "ebbtide.start", "ebbtide.stop",      "ebbtide.pause", "ebbtide.resume",
    "ebbtide.gap",   "ebbtide.heartbeat", "ebbtide.end"};
/// In the order of Trigger.
constexpr std::array<std::string_view, 5> triggers{"deleted", "evicted", "node", "restarted",
                                                   "exited"};

std::optional<kube::Timestamp> read_time(const kube::Value& value) {
  return kube::parse_timestamp(value.text());
}

void append(report::Fields& fields, const report::Fields& more) {
  fields.insert(fields.end(), more.begin(), more.end());
}

report::Fields stop_fields(const Stop& stop) {
  std::vector<Json> ports;
  for (const auto& port : stop.setup.ports) {
    ports.push_back(Json::object({{"port", port.number},
                                  {"name", text_or_null(port.name)},
                                  {"probe_period", port.probe_period},
                                  {"container", text_or_null(port.container)}}));
  }
  std::vector<Json> containers;
  for (const auto& container : stop.containers) {
    containers.push_back(Json::object(
        {{"name", container.name}, {"sleep", container.sleep}, {"seconds", container.duration}}));
  }
  report::Fields fields{{"namespace", stop.namespace_name},
                        {"workload", stop.workload},
                        {"pod", stop.pod},
                        {"uid", stop.uid},
                        {"node", text_or_null(stop.node)},
                        {"cause", triggers.at(static_cast<std::size_t>(stop.trigger))},
                        {"result", to_string(stop.result)},
                        {"container", text_or_null(stop.container)},
                        {"exit_code", stop.exit_code},
                        {"reason", text_or_null(stop.reason)},
                        {"exited_at", time_or_null(stop.exited_at)},
                        {"seconds", stop.best_duration()},
                        {"grace_period", stop.grace_period},
                        {"status", text_or_null(stop.setup.status)},
                        {"preset", text_or_null(stop.setup.preset)},
                        {"siblings", stop.siblings},
                        {"ports", Json::array(ports)},
                        {"containers", Json::array(containers)}};
  append(fields, verdict_fields(stop.message));
  append(fields, measurement_fields(stop.message));
  return fields;
}

Result<Stop> read_stop(const kube::Value& fields, kube::Timestamp time) {
  const auto* const trigger = std::ranges::find(triggers, fields["cause"].text());
  const auto result = parse_ending(fields["result"].text());
  if (trigger == triggers.end() || !result) return Error{"it lacks a known cause or result"};
  Stop stop{.time = time,
            .namespace_name = fields["namespace"].text(),
            .workload = fields["workload"].text(),
            .pod = fields["pod"].text(),
            .uid = fields["uid"].text(),
            .node = fields["node"].text(),
            .trigger = static_cast<Trigger>(trigger - triggers.begin()),
            .result = *result,
            .container = fields["container"].text(),
            .exit_code = read_count(fields["exit_code"]),
            .reason = fields["reason"].text(),
            .exited_at = read_time(fields["exited_at"]),
            .duration = read_seconds(fields["seconds"]),
            .grace_period = read_seconds(fields["grace_period"]),
            .message = read_message(fields),
            .setup = {.status = fields["status"].text(), .preset = fields["preset"].text()},
            .siblings = read_count(fields["siblings"])};
  if (stop.workload.empty() || stop.pod.empty()) return Error{"it lacks a workload or a pod"};
  if (!kube::check_name(stop.namespace_name)) {
    return Error{excerpt(stop.namespace_name) + " is not the name of a namespace"};
  }
  if (!fields["doubts"].is_array() || !fields["arrivals"].is_array()) {
    return Error{"its lists are missing or were stored as text; export the raw lines"};
  }
  for (const auto& port : fields["ports"].items()) {
    stop.setup.ports.push_back({static_cast<Port>(read_count(port["port"]).value_or(0)),
                                port["name"].text(), read_seconds(port["probe_period"]),
                                port["container"].text()});
  }
  for (const auto& each : fields["containers"].items()) {
    stop.containers.push_back(
        {each["name"].text(), read_seconds(each["sleep"]), read_seconds(each["seconds"])});
  }
  return stop;
}

}  // namespace

report::Fields to_fields(const WatchLine& line) {
  report::Fields fields{{"kind", kinds.at(static_cast<std::size_t>(line.kind))},
                        {"version", 2},
                        {"time", time_or_null(line.time)},
                        {"series", line.series},
                        {"number", line.number}};
  if (line.stop) {
    append(fields, stop_fields(*line.stop));
    return fields;
  }
  fields.push_back({"namespace", text_or_null(line.namespace_name)});
  if (!line.selector.empty()) fields.push_back({"selector", line.selector});
  if (line.since) fields.push_back({"since", time_or_null(line.since)});
  if (!line.reason.empty()) fields.push_back({"reason", line.reason});
  if (!line.resource_version.empty()) fields.push_back({"resource_version", line.resource_version});
  return fields;
}

std::string to_text(const WatchLine& line) { return Json::object(to_fields(line)).text(); }

std::optional<LineKind> parse_line_kind(std::string_view text) {
  const auto* const found = std::ranges::find(kinds, text);
  if (found == kinds.end()) return std::nullopt;
  return static_cast<LineKind>(found - kinds.begin());
}

Result<WatchLine> read_line(LineKind kind, const kube::Value& fields) {
  const auto version = read_count(fields["version"]).value_or(0);
  if (version != 1 && version != 2) {
    return Error{"it is not of version 1 or 2; use the ebbtide that wrote it"};
  }
  // A log collector may take `time` for its own.
  auto time = read_time(fields["time"]);
  if (!time) time = read_time(fields["exited_at"]);
  if (!time) return Error{"its time is not written as 2026-03-01T12:00:00Z"};
  WatchLine line{.kind = kind,
                 .time = *time,
                 .series = fields["series"].text(),
                 .number = read_count(fields["number"]).value_or(0)};
  if (version == 2 && (line.series.empty() || line.number == 0)) {
    return Error{"it lacks its series or its number"};
  }
  if (kind == LineKind::stop) {
    auto stop = read_stop(fields, *time);
    if (!stop) return stop.failure();
    line.stop = std::move(*stop);
    return line;
  }
  line.namespace_name = fields["namespace"].text();
  line.selector = fields["selector"].text();
  line.since = read_time(fields["since"]);
  line.reason = fields["reason"].text();
  line.resource_version = fields["resource_version"].text();
  return line;
}

}  // namespace ebbtide::stops
