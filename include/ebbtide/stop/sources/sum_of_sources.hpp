#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ebbtide/base/sys/loop.hpp"
#include "ebbtide/stop/plan/plan.hpp"
#include "ebbtide/stop/sources/source.hpp"

namespace ebbtide::sources {

/// Asks several sources one after the other, and adds up their counts. The sum is unknown if any
/// of them is. They share one --probe-timeout, so that no part of the sum is older than that.
class SumOfSources final : public Source {
 public:
  /// `parts` has one source for each of the plan's. `plan` must outlive this.
  SumOfSources(const Plan& plan, sys::Loop& loop, std::vector<std::unique_ptr<Source>> parts)
      : plan_(plan), loop_(loop), parts_(std::move(parts)) {}

  void ask(Callback done) override;
  void cancel() override;
  void stay_disconnected() override;
  /// Names each source with its answer: `calls is 2, and the number from jobs is 0`.
  std::string present_value() const override;

 private:
  void ask_next();
  void add(const Reading& reading);
  void time_out();
  void finish();

  const Plan& plan_;
  sys::Loop& loop_;
  std::vector<std::unique_ptr<Source>> parts_;
  Callback done_;
  sys::Ticket limit_;
  Reading sum_ = Count{0};
  std::vector<std::string> answers_;  ///< One for each source that this poll has asked.
};

}  // namespace ebbtide::sources
