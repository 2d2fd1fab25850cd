#include "ebbtide/recognition/known_programs.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "ebbtide/core/text.hpp"

namespace ebbtide::recognition {
namespace {

/// The first row that matches is used. docs/backends.md has the reasons for each server.
constexpr auto program_table = std::to_array<KnownProgram>({
    {.names = "caddy",
     .preset = &preset_named("caddy"),
     .is_proxy = true,
     .finishes_on_term = true},
    {.names = "celery",
     .preset = &preset_named("celery"),
     .interpreter = "python",
     .argument = "worker",
     .finishes_on_term = true},
    {.names = "celeryd", .preset = &preset_named("celery"), .finishes_on_term = true},
    {.names = "envoy", .preset = &preset_named("envoy"), .is_proxy = true},
    {.names = "gunicorn",
     .preset = &preset_named("gunicorn"),
     .interpreter = "python",
     .finishes_on_term = true},
    {.names = "haproxy", .preset = &preset_named("haproxy"), .is_proxy = true},
    {.names = "httpd apache", .preset = &preset_named("httpd"), .is_proxy = true},
    {.names = "java",
     .preset = &preset_named("tomcat"),
     .argument = "org.apache.catalina.startup.Bootstrap"},
    {.names = "mysqld mariadbd", .preset = &preset_named("mysql")},
    {.names = "nginx openresty", .preset = &preset_named("nginx"), .is_proxy = true},
    {.names = "pgbouncer",
     .preset = &preset_named("pgbouncer"),
     .finishes_on_term = true,
     .if_it_catches = SIGQUIT},
    {.names = "php-fpm", .preset = &preset_named("php-fpm")},
    {.names = "postgres postmaster", .preset = &preset_named("postgres"), .finishes_on_term = true},
    {.names = "puma",
     .preset = &preset_named("puma"),
     .interpreter = "ruby",
     .finishes_on_term = true},
    {.names = "redis-server valkey-server", .preset = &preset_named("redis")},
    {.names = "sidekiq",
     .preset = &preset_named("sidekiq"),
     .interpreter = "ruby",
     .finishes_on_term = true},
    {.names = "tidb-server", .preset = &preset_named("tidb")},
    {.names = "traefik",
     .preset = &preset_named("traefik"),
     .is_proxy = true,
     .finishes_on_term = true},
    {.names = "uvicorn",
     .preset = &preset_named("uvicorn"),
     .interpreter = "python",
     .finishes_on_term = true},
    {.names = "uwsgi uwsgi-core uwsgi_python", .preset = &preset_named("uwsgi")},

    {.names = "sh ash bash dash ksh mksh zsh", .role = Role::shell},
    {.names = "su runuser sudo time", .role = Role::launcher},
    {.names = "npm npm-cli npx npx-cli pnpm yarn yarnpkg",
     .role = Role::launcher,
     .interpreter = "node"},
    {.names = "go uv", .role = Role::launcher, .argument = "run"},
    {.names = "dumb-init", .role = Role::group_init},
    {.names = "tini tini-static docker-init catatonit", .role = Role::group_init, .argument = "-g"},
    {.names = "tini tini-static docker-init catatonit", .role = Role::init},
    {.names = "supervisord", .role = Role::manager, .interpreter = "python"},
    {.names = "runsv", .role = Role::manager},
    {.names = "runsvdir", .role = Role::spawner},
    {.names = "cat cron crond logger rsyslogd sleep tail tee", .role = Role::helper},
});

constexpr KnownProgram unknown_program{.role = Role::unknown};

/// Reduces `/usr/sbin/php-fpm8.2`, `php-fpm:`, `-bash`, `[celeryd:` and `yarn-4.1.0.cjs` to the
/// form that the table uses.
std::string plain_name(std::string_view word) {
  auto name = base_name(word);
  if (name.starts_with('-') || name.starts_with('[')) name.remove_prefix(1);
  if (name.ends_with(".js") || name.ends_with(".cjs")) name = name.substr(0, name.rfind('.'));
  return to_lower(name.substr(0, name.find_last_not_of("0123456789.-:") + 1));
}

/// The script or module that an interpreter runs; empty for code on the command line.
std::string_view script_of(std::span<const std::string_view> arguments) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto argument = arguments[i];
    if (!argument.starts_with('-')) return argument;
    if (argument == "-c" || argument == "-e") break;
    // These options take the next word as their value.
    if (argument == "-W" || argument == "-X" || argument == "-r") ++i;
  }
  return {};
}

bool has_argument(std::span<const std::string_view> words, std::string_view wanted) {
  for (std::size_t i = 1; i < words.size(); ++i) {
    // In `celery -A worker beat`, the application happens to be called worker.
    if (words[i] == wanted && words[i - 1] != "-A" && words[i - 1] != "--app") return true;
  }
  return false;
}

const KnownProgram& look_up(std::span<const std::string_view> words) {
  if (words.empty()) return unknown_program;
  const auto program = plain_name(words.front());
  const auto script = plain_name(script_of(words.subspan(1)));
  for (const auto& row : program_table) {
    const bool interpreted = !row.interpreter.empty() && program == row.interpreter;
    const auto names = split(row.names, " ");
    if (std::ranges::count(names, interpreted ? script : program) == 0) continue;
    if (row.argument.empty() || has_argument(words, row.argument)) return row;
  }
  return unknown_program;
}

}  // namespace

std::span<const KnownProgram> known_programs() { return program_table; }

const KnownProgram& identify(const CommandLine& command, std::string_view executable) {
  if (command.empty()) return unknown_program;
  // A title, such as `nginx: master process /usr/sbin/nginx`, is one argument with spaces in it.
  auto words = split(command.front(), " ");
  words.insert(words.end(), command.begin() + 1, command.end());
  const auto* row = &look_up(words);
  // So is a path with a space in the name of a folder.
  if (row == &unknown_program && command.front().starts_with('/')) {
    row = &look_up(std::vector<std::string_view>{command.begin(), command.end()});
  }
  // BusyBox has an httpd too. Where /proc hides signal handlers, only this tells it from Apache.
  return row->role == Role::server && base_name(executable) == "busybox" ? unknown_program : *row;
}

}  // namespace ebbtide::recognition
