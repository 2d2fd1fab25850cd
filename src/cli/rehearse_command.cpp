// The options of `ebbtide rehearse`.

#include <algorithm>

#include <fmt/format.h>

#include "ebbtide/cli/local_commands.hpp"
#include "ebbtide/commands/rehearse.hpp"
#include "ebbtide/core/text.hpp"

namespace ebbtide::cli {
namespace {

using rehearse::ClientKind;

Result<unsigned> parse_rate(std::string_view text) {
  const auto rate = parse_integer<unsigned>(trim(text));
  if (rate && *rate > 0 && *rate <= rehearse::highest_rate) return *rate;
  return Error{fmt::format("not a rate; write a number from 1 to {}", rehearse::highest_rate)};
}

Result<Duration> parse_bounded_time(std::string_view text) {
  auto time = parse_duration(text);
  if (!time || *time <= rehearse::longest_time) return time;
  return Error{"it is too long; give at most " + format_duration(rehearse::longest_time)};
}

Result<Signal> parse_stop_signal(std::string_view text) {
  auto signal = parse_signal(text);
  if (signal && *signal == no_signal) return Error{"a stop needs a signal; name one such as TERM"};
  return signal;
}

constexpr auto client_kinds = std::to_array<Named<ClientKind>>(
    {{"new", ClientKind::fresh}, {"pooled", ClientKind::pooled}, {"pinned", ClientKind::pinned}});

constexpr Parser<unsigned> as_rate{parse_rate,
                                   [](const unsigned& rate) { return std::to_string(rate); }};
constexpr Parser<Duration> as_bounded_time{parse_bounded_time, show_duration};
constexpr Parser<Signal> as_stop_signal{parse_stop_signal,
                                        [](const Signal& signal) { return signal_name(signal); }};
// A URL may hold a comma.
constexpr Parser<std::string> as_load{
    parse_text,
    nullptr,
    {.redact = redact_url, .flag_separators = " \n", .variable_separators = " \n"}};

class RehearseCommand final : public Command {
 public:
  explicit RehearseCommand(Options& options) : plan_options_(declare(options), PlanFor::run) {
    options.group("Output");
    options.add("--json", rehearsal_.json, as_flag, "Print the result as JSON on standard output")
        .common();
  }

  int execute(const Operands& operands, report::Log& log) override {
    if (rehearsal_.urls.empty()) {
      usage_error("--load is missing; give a URL of the server, as --load http://127.0.0.1:8080/");
    }
    if (rehearsal_.urls.size() > rehearse::most_urls) {
      usage_error(fmt::format("--load takes at most {} URLs", rehearse::most_urls));
    }
    rehearsal_.command = operands.command;
    rehearsal_.run_options = plan_options_.as_words();
    rehearsal_.plan = plan_options_.make_plan(/*in_kubernetes=*/true, log).second;
    rehearsal_.sleep = rehearsal_.plan.timing.sleep;
    rehearsal_.grace_period = rehearsal_.plan.grace_period.value_or(rehearsal_.grace_period);
    if (rehearsal_.grace_period > rehearse::longest_time) {
      usage_error("--grace-period is too long for a rehearsal; give at most " +
                  format_duration(rehearse::longest_time));
    }
    rehearsal_.compare = !no_compare_;
    check_files(rehearsal_.plan);
    return commands::rehearse(rehearsal_, log);
  }

 private:
  /// Declares the options that the help shows before those of `run`.
  Options& declare(Options& options) {
    // clang-format off
    options.group("Rehearsal");
    options.add("--load URL", rehearsal_.urls, as_load, "Ask for this URL of the server, on this machine").common();
    options.add("--clients KIND", rehearsal_.clients, one_of<client_kinds>(), "The kinds of client").common();
    options.add("--rate N", rehearsal_.rate, as_rate, "Requests a second, from all clients");
    options.add("--lag TIME", rehearsal_.lag, as_bounded_time, "The balancer lets go this late").common();
    options.add("--stop-signal SIGNAL", rehearsal_.stop_signal, as_stop_signal, "The image's STOPSIGNAL");
    options.add("--start-timeout TIME", rehearsal_.start_timeout, as_bounded_time, "Wait this long for the URLs to answer");
    options.add("--no-compare", no_compare_, as_flag, "Skip the bare run and the sleep run");
    // clang-format on
    return options;
  }

  rehearse::Options rehearsal_;
  bool no_compare_ = false;
  PlanOptions plan_options_;
};

constexpr auto rehearse_table = std::to_array<CommandInfo>({
    {.name = "rehearse",
     .operands = "[--] COMMAND...",
     .summary = "Stop a server under load, and count what is lost",
     .description =
         "Stops COMMAND under load as a kubelet would: bare, after a sleep, and through\n"
         "`ebbtide run`. Exits with 3 if that last run lost a request or got KILL.",
     .example = "ebbtide rehearse --load http://127.0.0.1:3000/ --preset auto -- node app.js",
     .create = create<RehearseCommand>,
     .reads_variables = true},
});

}  // namespace

std::span<const CommandInfo> rehearse_commands() { return rehearse_table; }

}  // namespace ebbtide::cli
