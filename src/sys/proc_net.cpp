#include "ebbtide/sys/proc_net.hpp"

#include <array>

#include "ebbtide/core/text.hpp"
#include "ebbtide/sys/files.hpp"

namespace ebbtide::sys {
namespace {

/// The address is one or four 32-bit words, each as the processor reads it.
std::optional<Endpoint> parse_hex_endpoint(std::string_view text) {
  auto [address, port_text] = cut(text, ':');
  const auto port = parse_integer<Port>(port_text, 16);
  const std::size_t size = address.size() / 2;
  if (!port || (address.size() != 8 && address.size() != 32)) return std::nullopt;
  std::array<std::uint32_t, 4> words{};
  for (std::size_t i = 0; !address.empty(); ++i) {
    const auto word = parse_integer<std::uint32_t>(take_prefix(address, 8), 16);
    if (!word) return std::nullopt;
    words.at(i) = *word;
  }
  return Endpoint{Address::from_bytes(words.data(), size), *port};
}

}  // namespace

std::optional<Socket> parse_socket_row(std::string_view line) {
  std::array<std::string_view, 10> fields;
  for (auto& field : fields) field = take_word(line);
  const auto local = parse_hex_endpoint(fields[1]);
  const auto remote = parse_hex_endpoint(fields[2]);
  const auto state = parse_integer<std::uint8_t>(fields[3], 16);
  const auto unacknowledged = parse_integer<std::uint32_t>(cut(fields[4], ':').first, 16);
  const auto unread = parse_integer<std::uint32_t>(cut(fields[4], ':').second, 16);
  const auto inode = parse_integer<std::uint64_t>(fields[9]);
  if (!local || !remote || !state || !unacknowledged || !unread || !inode) return std::nullopt;
  return Socket{*local, *remote, static_cast<TcpState>(*state), *unread, *unacknowledged, *inode};
}

Status list_by_proc(const std::string& path, const SocketVisitor& visit) {
  for (const auto& file : {path, path + "6"}) {
    if (file != path && ::access(file.c_str(), F_OK) != 0) break;
    bool garbled = false;
    const auto read = for_each_line(file, [&](std::string_view line) {
      if (const auto socket = parse_socket_row(line)) return visit(*socket);
      garbled |= !contains(line, "local_address");
    });
    if (!read) return Error{file + ": " + read.error()};
    if (garbled) return Error{file + ": a line is not understood"};
  }
  return Done{};
}

std::optional<std::uint64_t> parse_passive_opens(std::string_view text) {
  // Each protocol has a line of names, and then one of values.
  std::string_view names;
  for (auto line : split(text, "\n")) {
    if (!line.starts_with("Tcp:")) continue;
    while (!names.empty()) {
      const auto value = take_word(line);
      if (take_word(names) == "PassiveOpens") return parse_integer<std::uint64_t>(value);
    }
    names = line;
  }
  return std::nullopt;
}

}  // namespace ebbtide::sys
