#include "ebbtide/core/plan.hpp"

#include <array>

#include "ebbtide/core/escape.hpp"

namespace ebbtide {

std::string_view to_string(SourceKind source) {
  constexpr std::array names{"kernel", "json", "prometheus", "nginx", "program"};
  return names.at(static_cast<std::size_t>(source));
}

std::string TargetSpec::describe() const {
  if (pid != 0) return "--pid " + std::to_string(pid);
  return pidfile.empty() ? "--process " + name : "--pidfile " + pidfile;
}

std::string Plan::describe_source() const {
  switch (source) {
    case SourceKind::json:
      return field.text + " at " + redact_url(url);
    case SourceKind::prometheus:
      return to_string(metric) + " at " + redact_url(url);
    case SourceKind::nginx:
      return "the requests at " + redact_url(url);
    case SourceKind::program:
      return "the number from " + count_exec.front();
    case SourceKind::kernel:
      break;
  }
  return "the kernel's count";
}

}  // namespace ebbtide
