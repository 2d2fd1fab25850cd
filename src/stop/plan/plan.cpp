#include "ebbtide/stop/plan/plan.hpp"

#include <algorithm>
#include <array>

#include "ebbtide/base/core/escape.hpp"
#include "ebbtide/base/core/text.hpp"

namespace ebbtide {
namespace {

/// What is read from the source, without a page's URL.
std::string name_of(const SourceSpec& source) {
  const bool counts = source.until.empty();
  if (source.kind == SourceKind::listener) return "port " + std::to_string(source.until[0].number);
  if (source.kind == SourceKind::program) {
    return (counts ? "the number from " : "the result of ") + source.program.front();
  }
  if (source.kind == SourceKind::nginx) return "the number of requests";
  auto parts = texts_of(source.fields, &FieldPath::text);
  for (const auto& metric : source.metrics) parts.push_back(to_string(metric));
  if (parts.empty()) return counts ? "the number" : "the page";
  return join(parts, " + ");
}

}  // namespace

std::string_view to_string(SourceKind source) {
  constexpr std::array names{"kernel",  "json",     "prometheus", "nginx", "text",
                             "program", "listener", "postgres",   "mysql"};
  return names.at(static_cast<std::size_t>(source));
}

std::string SourceSpec::describe() const {
  return url.empty() ? name_of(*this) : name_of(*this) + " at " + redact_url(url);
}

std::string SourceSpec::describe_answer(Count count, const std::string& present_value) const {
  return name_of(*this) + " is " + (present_value.empty() ? std::to_string(count) : present_value);
}

std::string Call::describe() const {
  return url.empty() ? "run " + program.front() : method + " to " + redact_url(url);
}

std::string TargetSpec::describe() const {
  if (pid != 0) return "--pid " + std::to_string(pid);
  return pidfile.empty() ? "--process " + name : "--pidfile " + pidfile;
}

std::vector<Condition> Plan::conditions() const {
  std::vector<Condition> all;
  for (const auto& each : sources) {
    for (const auto& condition : each.until) {
      if (std::ranges::count(all, condition) == 0) all.push_back(condition);
    }
  }
  return all;
}

std::string Plan::describe_source() const {
  if (source == SourceKind::kernel) return "the kernel's count";
  if (ends_sessions(source)) return "the number of sessions";
  return join(texts_of(sources, &SourceSpec::describe), " and ");
}

std::string Plan::describe_unknown(const std::string& reason) const {
  // With several sources, the reason names the one that failed.
  return (sources.size() > 1 ? "the count" : describe_source()) + " is unknown: " + reason;
}

}  // namespace ebbtide
