#include "ebbtide/cluster/stops/message.hpp"

#include <algorithm>
#include <cctype>

#include "ebbtide/base/core/text.hpp"
#include "ebbtide/cluster/stops/field_values.hpp"

namespace ebbtide::stops {
namespace {

using report::Json;

// Any program in a pod can write a termination message, so every list and number has a limit, and
// only words and addresses are taken as text.
constexpr std::size_t most_arrivals = 120;
constexpr std::size_t most_callers = 40;
constexpr std::size_t most_doubts = 16;
constexpr std::size_t longest_word = 40;

/// `text` if it could be the name of a doubt, an outcome or a signal.
std::string as_word(std::string_view text) {
  const bool plain = std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '+' || c == '-';
  });
  return std::string{plain && text.size() <= longest_word ? text : "unreadable"};
}

std::optional<PodEnding> parse_verdict(std::string_view word) {
  const auto ending = parse_ending(word);
  const bool valid =
      ending == PodEnding::clean || ending == PodEnding::unsure || ending == PodEnding::lost;
  return valid ? ending : std::nullopt;
}

void add_doubt(Message& message, std::string_view name) {
  auto word = as_word(name);
  if (message.doubts.size() < most_doubts && !message.has_doubt(word)) {
    message.doubts.push_back(std::move(word));
  }
}

/// When the list is full, the entry that was answered first makes room.
void add_caller(Message& message, RecordedCaller caller) {
  auto& callers = message.callers;
  callers.push_back(std::move(caller));
  if (callers.size() <= most_callers) return;
  const auto earliest = std::ranges::min_element(callers, {}, &RecordedCaller::answered);
  message.omitted_until = std::max(message.omitted_until, earliest->answered.value_or(0s));
  callers.erase(earliest);
  if (message.callers_omitted) ++*message.callers_omitted;
}

RecordedCaller read_caller(const kube::Value& fields) {
  auto peer = fields["peer"].text();
  if (!parse_address(peer)) peer.clear();
  return {.peer = std::move(peer),
          .name = fields["name"].text(),
          .port = static_cast<Port>(read_count(fields["port"]).value_or(0)),
          .kept = fields["kept"].is_true(),
          .periodic = fields["periodic"].is_true(),
          .count = read_count(fields["count"]).value_or(0),
          .first = read_seconds(fields["first"]),
          .last = read_seconds(fields["last"]),
          .answered = read_seconds(fields["answered"])};
}

Json to_json(const RecordedCaller& caller) {
  return Json::object({{"peer", text_or_null(caller.peer)},
                       {"name", text_or_null(caller.name)},
                       {"port", caller.port},
                       {"kept", caller.kept},
                       {"periodic", caller.periodic},
                       {"count", caller.count},
                       {"first", caller.first},
                       {"last", caller.last},
                       {"answered", caller.answered}});
}

/// Reads `verdict lost (requests_cut): the server exited 3.1s after the stop request; ...`.
/// Before 0.3.0 it was `deadline after 3.1s: verdict lost (requests_cut), 3 requests cut; ...`.
std::optional<Message> parse_english(std::string_view line) {
  constexpr std::string_view opening = "verdict ";
  Message message;
  if (!line.starts_with(opening)) {
    const auto outcome_end = line.find(" after ");
    const auto start = line.find(": verdict ", outcome_end);
    if (start == std::string_view::npos) return std::nullopt;
    std::string outcome{line.substr(0, outcome_end)};
    std::ranges::replace(outcome, ' ', '_');
    message.outcome = as_word(outcome);
    line.remove_prefix(start + 2);
  }
  line.remove_prefix(opening.size());
  const auto verdict = parse_verdict(take_prefix(line, line.find_first_of(" ,;:")));
  if (!verdict) return std::nullopt;
  message.verdict = *verdict;
  if (line.starts_with(" (")) {
    const auto [doubts, rest] = cut(line.substr(2), ')');
    for (const auto doubt : split(doubts, ", ")) add_doubt(message, doubt);
    line = rest;
  }
  for (const auto part : split(line, ";")) {
    const auto words = split(part, ", ");
    if (words.size() == 2 && words[0] == "sent") message.signal = as_word(words[1]);
    if (words.size() == 3 && words[1].starts_with("request") && words[2] == "cut") {
      message.requests_cut = parse_integer<std::uint32_t>(words[0]).value_or(0);
    }
  }
  return message;
}

}  // namespace

std::string_view to_string(PodEnding ending) {
  constexpr std::array<std::string_view, all_endings.size()> names{
      "not_running", "clean", "unsure", "error", "unseen", "lost", "killed"};
  return names.at(static_cast<std::size_t>(ending));
}

std::optional<PodEnding> parse_ending(std::string_view name) {
  for (const auto ending : all_endings) {
    if (name == to_string(ending)) return ending;
  }
  return std::nullopt;
}

bool Message::has_doubt(std::string_view name) const {
  return std::ranges::find(doubts, name) != doubts.end();
}

std::optional<Message> read_message(const kube::Value& fields) {
  const auto verdict = parse_verdict(fields["verdict"].text());
  if (!verdict) return std::nullopt;
  Message message{.verdict = *verdict,
                  .requests_cut = read_count(fields["requests_cut"]).value_or(0),
                  .sessions_ended = read_count(fields["sessions_ended"]).value_or(0),
                  .transactions_aborted = read_count(fields["transactions_aborted"]).value_or(0),
                  .outcome = as_word(fields["outcome"].text()),
                  .signal = as_word(fields["signal"].text()),
                  .elapsed = read_seconds(fields["seconds"]),
                  .sleep = read_seconds(fields["sleep"]),
                  .signalled = read_seconds(fields["signalled"]),
                  .traffic_ended = read_seconds(fields["traffic_ended"]),
                  .work_ended = read_seconds(fields["work_ended"]),
                  .callers_omitted = read_count(fields["callers_omitted"]),
                  .observed = fields["observed"].is_true()};
  for (const auto& doubt : fields["doubts"].items()) add_doubt(message, doubt.text());
  for (const auto& count : fields["arrivals"].items()) {
    if (message.arrivals.size() == most_arrivals) break;
    message.arrivals.push_back(read_count(count).value_or(0));
  }
  const auto callers = fields["callers"].exists() ? fields["callers"] : fields["late_callers"];
  for (const auto& caller : callers.items()) add_caller(message, read_caller(caller));
  if (message.callers_omitted > 0U) {
    // A stop leaves out the entries that were answered first.
    const auto earliest = std::ranges::min_element(message.callers, {}, &RecordedCaller::answered);
    const auto bound = earliest != message.callers.end() ? earliest->answered : message.elapsed;
    message.omitted_until = read_seconds(fields["omitted_until"]).value_or(bound.value_or(24h));
  }
  return message;
}

std::optional<Message> parse_message(std::string_view text) {
  const auto [english, rest] = cut(text, '\n');
  if (const auto fields = kube::Value::parse(cut(rest, '\n').first)) {
    const auto version = (*fields)["version"].integer();
    auto message = read_message(*fields);
    if (message && (version == 1 || version == 2)) return message;
  }
  return parse_english(english);
}

report::Fields verdict_fields(const std::optional<Message>& message) {
  std::vector<Json> doubts;
  if (message) doubts.assign(message->doubts.begin(), message->doubts.end());
  return {{"verdict", message ? Json{to_string(message->verdict)} : Json{}},
          {"doubts", Json::array(doubts)},
          {"requests_cut", message ? Json{message->requests_cut} : Json{}}};
}

report::Fields measurement_fields(const std::optional<Message>& message) {
  const auto said = message.value_or(Message{});
  std::vector<Json> callers;
  callers.reserve(said.callers.size());
  for (const auto& caller : said.callers) callers.push_back(to_json(caller));
  return {{"outcome", text_or_null(said.outcome)},
          {"signal", text_or_null(said.signal)},
          {"sleep", said.sleep},
          {"signalled", said.signalled},
          {"traffic_ended", said.traffic_ended},
          {"work_ended", said.work_ended},
          {"arrivals", Json::array({said.arrivals.begin(), said.arrivals.end()})},
          {"callers", Json::array(callers)},
          {"callers_omitted", said.callers_omitted},
          {"omitted_until", to_seconds(said.omitted_until)},
          {"sessions_ended", said.sessions_ended},
          {"transactions_aborted", said.transactions_aborted},
          {"observed", said.observed}};
}

Message combine(std::span<const Message* const> messages) {
  Message total{.callers_omitted = 0};
  bool traffic_hidden = false;
  bool work_hidden = false;
  for (const auto* const each : messages) {
    total.verdict = std::max(total.verdict, each->verdict);
    total.requests_cut += each->requests_cut;
    total.sessions_ended += each->sessions_ended;
    total.transactions_aborted += each->transactions_aborted;
    if (!each->callers_omitted) total.callers_omitted.reset();
    if (total.callers_omitted) *total.callers_omitted += each->callers_omitted.value_or(0);
    total.omitted_until = std::max(total.omitted_until, each->omitted_until);
    total.observed |= each->observed;
    total.elapsed = std::max(total.elapsed, each->elapsed);
    total.signalled = std::max(total.signalled, each->signalled);
    total.traffic_ended = std::max(total.traffic_ended, each->traffic_ended);
    total.work_ended = std::max(total.work_ended, each->work_ended);
    const bool both_sleep = total.sleep > 0s && each->sleep > 0s;
    total.sleep =
        both_sleep ? std::min(total.sleep, each->sleep) : std::max(total.sleep, each->sleep);
    // A container that does not sleep, such as a worker, has no traffic to measure.
    traffic_hidden |= !each->traffic_ended && each->sleep != 0s;
    work_hidden |= !each->work_ended && each->sleep != 0s;
    for (const auto& doubt : each->doubts) add_doubt(total, doubt);
    for (const auto& caller : each->callers) add_caller(total, caller);
    // One request can pass through several containers, so a sum would count it twice.
    total.arrivals.resize(std::max(total.arrivals.size(), each->arrivals.size()));
    for (std::size_t i = 0; i < each->arrivals.size(); ++i) {
      total.arrivals[i] = std::max(total.arrivals[i], each->arrivals[i]);
    }
  }
  if (traffic_hidden) total.traffic_ended.reset();
  if (work_hidden) total.work_ended.reset();
  return total;
}

}  // namespace ebbtide::stops
