#include "ebbtide/core/signal.hpp"

#include <array>

#include <fmt/format.h>

#include "ebbtide/core/suggest.hpp"
#include "ebbtide/core/text.hpp"

namespace ebbtide {
namespace {

constexpr Signal first_realtime = 34;

struct Named {
  std::array<char, 7> name;  // Not a pointer: each would cost a relocation at start-up.
  Signal signal;
};

constexpr auto names = std::to_array<Named>({
    {{"HUP"}, SIGHUP},       {{"INT"}, SIGINT},   {{"QUIT"}, SIGQUIT},   {{"ILL"}, SIGILL},
    {{"TRAP"}, SIGTRAP},     {{"ABRT"}, SIGABRT}, {{"BUS"}, SIGBUS},     {{"FPE"}, SIGFPE},
    {{"KILL"}, SIGKILL},     {{"USR1"}, SIGUSR1}, {{"SEGV"}, SIGSEGV},   {{"USR2"}, SIGUSR2},
    {{"PIPE"}, SIGPIPE},     {{"ALRM"}, SIGALRM}, {{"TERM"}, SIGTERM},   {{"STKFLT"}, SIGSTKFLT},
    {{"CHLD"}, SIGCHLD},     {{"CONT"}, SIGCONT}, {{"STOP"}, SIGSTOP},   {{"TSTP"}, SIGTSTP},
    {{"TTIN"}, SIGTTIN},     {{"TTOU"}, SIGTTOU}, {{"URG"}, SIGURG},     {{"XCPU"}, SIGXCPU},
    {{"XFSZ"}, SIGXFSZ},     {{"PROF"}, SIGPROF}, {{"WINCH"}, SIGWINCH}, {{"IO"}, SIGIO},
    {{"VTALRM"}, SIGVTALRM}, {{"PWR"}, SIGPWR},   {{"SYS"}, SIGSYS},     {{"POLL"}, SIGIO},
    {{"IOT"}, SIGABRT},
});

std::optional<Signal> realtime_named(std::string_view name) {
  if (name == "RTMIN") return first_realtime;
  if (name == "RTMAX") return last_signal;
  const auto base = take_prefix(name, 6);
  const auto offset = parse_integer<std::uint8_t>(name);
  if (!offset || *offset > last_signal - first_realtime) return std::nullopt;
  if (base == "RTMIN+") return first_realtime + *offset;
  if (base == "RTMAX-") return last_signal - *offset;
  return std::nullopt;
}

}  // namespace

Result<Signal> parse_signal(std::string_view text) {
  const auto upper = to_upper(trim(text));
  if (upper.empty()) return Error{"the signal is missing; write TERM, SIGTERM or 15"};
  if (upper == "NONE") return no_signal;
  if (const auto number = parse_integer<Signal>(upper)) {
    if (*number >= 0 && *number <= last_signal) return *number;
    return Error{fmt::format("there is no signal {}; they go from 1 to {}", *number, last_signal)};
  }
  const auto name = std::string_view{upper}.substr(upper.starts_with("SIG") ? 3 : 0);
  if (const auto signal = realtime_named(name)) return *signal;
  std::vector<std::string> known;
  for (const auto& entry : names) {
    if (name == entry.name.data()) return entry.signal;
    known.emplace_back(entry.name.data());
  }
  const auto hint = did_you_mean(name, known);
  return Error{fmt::format("no signal is called {}{}", trim(text),
                           hint.empty() ? "; write one such as TERM, SIGTERM or 15" : hint)};
}

std::string signal_name(Signal signal) {
  if (signal == no_signal) return "none";
  for (const auto& entry : names) {
    if (entry.signal == signal) return entry.name.data();
  }
  if (signal == first_realtime) return "RTMIN";
  if (signal > first_realtime) return fmt::format("RTMIN+{}", signal - first_realtime);
  return std::to_string(signal);
}

}  // namespace ebbtide
