#include "ebbtide/core/plan.hpp"

#include "ebbtide/core/escape.hpp"
#include "ebbtide/core/text.hpp"

namespace ebbtide {

std::string_view to_string(SourceKind source) {
  switch (source) {
    case SourceKind::json:
      return "json";
    case SourceKind::prometheus:
      return "prometheus";
    case SourceKind::nginx:
      return "nginx";
    case SourceKind::text:
      return "text";
    case SourceKind::program:
      return "program";
    case SourceKind::kernel:
      break;
  }
  return "kernel";
}

std::string TargetSpec::describe() const {
  if (pid != 0) return "--pid " + std::to_string(pid);
  return pidfile.empty() ? "--process " + name : "--pidfile " + pidfile;
}

std::string Plan::describe_source() const {
  std::vector<std::string> parts;
  parts.reserve(fields.size() + metrics.size());
  for (const auto& field : fields) parts.push_back(field.text);
  for (const auto& metric : metrics) parts.push_back(to_string(metric));
  switch (source) {
    case SourceKind::json:
    case SourceKind::prometheus:
    case SourceKind::text:
      return (parts.empty() ? "the number" : join(parts, " + ")) + " at " + redact_url(url);
    case SourceKind::nginx:
      return "the number of requests at " + redact_url(url);
    case SourceKind::program:
      return "the number from " + count_exec.front();
    case SourceKind::kernel:
      break;
  }
  return "the kernel's count";
}

}  // namespace ebbtide
