#pragma once

#include <string>
#include <vector>

#include "ebbtide/report/log.hpp"
#include "ebbtide/rollout/ending.hpp"

namespace ebbtide::rollout {

/// The report of `rollout wait --verify`: a log line for each pod that ends, and their sum.
class Verification {
 public:
  explicit Verification(report::Log& log) : log_(log) {}

  void add(std::vector<Ending> endings);

  /// Whether a pod was killed at its grace period, or lost requests.
  bool failed() const;
  /// The counts, and the names of the pods that failed or were not seen, as in
  /// `of 3 old pods, 2 clean, 1 killed (web-1)`.
  std::string summary() const;

  /// The number of pods with each result, as an object.
  report::Json counts() const;
  /// Every pod's ending, as an array.
  report::Json pods() const;

 private:
  std::vector<std::string> names_of(Ending::Kind kind) const;

  report::Log& log_;
  std::vector<Ending> endings_;
};

/// Joins the first twenty names with commas, and says how many more there are.
std::string list_some(std::vector<std::string> names);

}  // namespace ebbtide::rollout
