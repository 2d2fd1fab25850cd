// What --preset auto makes of command lines and of trees of processes.

#include "catch.hpp"
#include "ebbtide/stop/recognition/choice.hpp"
#include "ebbtide/stop/recognition/harm.hpp"
#include "programs.hpp"

using namespace ebbtide;
using namespace ebbtide::recognition;

namespace {

std::string preset_of(const CommandLine& command, std::string_view executable = {}) {
  const auto* const preset = identify(command, executable).preset;
  return std::string{preset != nullptr ? preset->name : ""};
}

Preset chosen(const Program& root, Sender sender = Sender::ebbtide) {
  return choose_preset({&root, 1}, sender, SIGTERM).preset;
}

bool counts_first(const Preset& preset) {
  return preset.order == Order::count_first && preset.wait_for == WaitFor::requests;
}

}  // namespace

TEST_CASE("a server is recognised by its path, whatever its version") {
  CHECK(preset_of({"/usr/sbin/php-fpm8.2", "-F"}) == "php-fpm");
  CHECK(preset_of({"apache2", "-DFOREGROUND"}) == "httpd");
  CHECK(preset_of({"/opt/my tools/bin/caddy", "run"}) == "caddy");
  CHECK(preset_of({"uwsgi_python311"}) == "uwsgi");
  CHECK(preset_of({"mysqld"}) == "mysql");
  CHECK(preset_of({"/tidb-server", "--store=tikv"}) == "tidb-first");
  CHECK(preset_of({"envoy", "-c", "/etc/envoy/envoy.yaml"}) == "envoy");
}

TEST_CASE("a server is recognised by the title that it gives itself") {
  CHECK(preset_of({"nginx: master process /usr/sbin/nginx -c /etc/site.conf"}) == "nginx");
  CHECK(preset_of({"php-fpm: master process (/usr/local/etc/php-fpm.conf)"}) == "php-fpm");
  CHECK(preset_of({"gunicorn: master [shop.wsgi]"}) == "gunicorn");
  CHECK(preset_of({"puma 6.4.2 (tcp://0.0.0.0:3000) [app]"}) == "puma");
  CHECK(preset_of({"sidekiq 7.2.0 app [0 of 5 busy]"}) == "sidekiq");
  CHECK(preset_of({"/usr/bin/redis-server unixsocket:/run/redis.sock"}) == "redis");
  CHECK(preset_of({"[celeryd: celery@pod:MainProcess] -active- (worker)"}) == "celery");
  CHECK(preset_of({"valkey-server *:6379"}) == "redis");
  CHECK(preset_of({"uWSGI master"}) == "uwsgi");
}

TEST_CASE("a server is recognised behind its interpreter") {
  CHECK(preset_of({"/app/.venv/bin/python3.12", "/app/.venv/bin/gunicorn", "app"}) == "gunicorn");
  CHECK(preset_of({"python", "-u", "-W", "ignore", "-m", "uvicorn", "app:app"}) == "uvicorn");
  CHECK(preset_of({"python3", "/usr/bin/celery", "-A", "shop", "worker"}) == "celery");
  CHECK(preset_of({"ruby3.1", "/usr/local/bundle/bin/puma"}) == "puma");
  CHECK(preset_of({"java", "-Xmx1g", "org.apache.catalina.startup.Bootstrap", "start"}) ==
        "tomcat");
  CHECK(identify({"node", "/opt/yarn/bin/yarn.js", "start"}).role == Role::launcher);
  CHECK(identify({"npm run serve"}).role == Role::launcher);
}

TEST_CASE("a program that only mentions a server is not that server") {
  for (const CommandLine& command : std::vector<CommandLine>{
           {"python", "nginx"},
           {"python", "celery.py", "worker"},
           {"python", "app.py", "gunicorn"},
           {"python", "-c", "uvicorn"},
           {"node", "caddy.js"},
           {"celery", "-A", "worker", "flower"},
           {"java", "-jar", "shop.jar"},
           {"nginx-prometheus-exporter"},
           {"postgres_exporter"},
           {"monitor: watching /usr/sbin/nginx"},
           {"/bin/sh", "/usr/local/bin/nginx"},
           {"  "},
           {},
       }) {
    INFO(join(command, " "));
    CHECK(preset_of(command).empty());
  }
  CHECK(preset_of({"httpd", "-f"}, "/bin/busybox").empty());
}

TEST_CASE("auto sees through scripts, launchers and inits, and overlooks helpers") {
  const auto tree =
      running(1, "tini --",
              {running(2, "bash /entrypoint.sh",
                       {running(3, "tail -f log"), running(4, "su app", {running(5, "nginx")}),
                        reading_pipeline(running(6, "awk"))})});
  const auto choice = choose_preset({&tree, 1}, Sender::ebbtide, SIGTERM);
  CHECK(choice.preset.name == "nginx");
  CHECK(choice.preset.order == Order::signal_first);
  REQUIRE(choice.server != nullptr);
  CHECK(choice.server->process.pid == 5);
  CHECK(choice.reason == "process 5 (nginx) is nginx");
}

TEST_CASE("an unknown program, or a mixture, is counted first") {
  for (const auto& tree :
       {running(1, "node app.js"), running(1, "shop", {running(2, "nginx")}),
        running(1, "sh", {running(2, "nginx"), running(3, "php-fpm")}),
        running(1, "sh", {running(2, "celery worker"), running(3, "shop")}),
        running(1, "nginx", {running(2, "node app.js")}), running(1, "sleep 600")}) {
    CHECK(chosen(tree).name == "auto");
    CHECK(counts_first(chosen(tree)));
  }
}

TEST_CASE("a database below an unknown manager still has sessions") {
  CHECK(chosen(running(1, "patroni", {running(2, "postgres")})).clients == Clients::sessions);
  CHECK(chosen(running(1, "patroni", {running(2, "shop")})).clients == Clients::unknown);
}

TEST_CASE("auto only chooses the row of the named preset") {
  for (const auto* const name :
       {"caddy", "celery worker", "envoy", "gunicorn", "haproxy", "httpd", "mysqld", "nginx",
        "pgbouncer", "php-fpm", "postgres", "puma", "redis-server", "sidekiq", "tidb-server",
        "traefik", "uvicorn", "uwsgi"}) {
    auto server = running(1, name);
    const Preset& row = *server.known->preset;
    server.ports = {row.ignore_port};
    for (const Signal request : {SIGTERM, SIGINT}) {
      INFO(name << " after " << signal_name(request));
      CHECK(choose_preset({&server, 1}, Sender::ebbtide, request).preset == row);
    }
  }
}

TEST_CASE("a signal that waits for idle clients is followed by one that does not") {
  const auto signals = [](const Program& root) {
    const auto preset = chosen(root);
    return signal_name(preset.signal) + " " + signal_name(preset.deadline_signal);
  };
  CHECK(signals(running(1, "postgres")) == "TERM INT");
  CHECK(signals(running(1, "haproxy")) == "USR1 TERM");
  CHECK(signals(running(1, "httpd")) == "WINCH TERM");
  CHECK(signals(running(1, "nginx")) == "QUIT TERM");
  CHECK(signals(running(1, "sh", {running(2, "postgres"), running(3, "shop")})) == "none INT");
  // From 1.23, PgBouncer takes any second signal as "exit now".
  CHECK(signals(running(1, "pgbouncer")) == "INT none");
  // What a script would make of a second signal is not known.
  CHECK(signals(trapping_term(running(1, "sh", {running(2, "haproxy")}))) == "USR1 none");
}

TEST_CASE("a database beside another program still has sessions") {
  const auto both = running(1, "sh", {running(2, "shop"), running(3, "mysqld")});
  CHECK(chosen(both).clients == Clients::sessions);
}

TEST_CASE("PostgreSQL's sessions are ended first if a script would pass INT on to it") {
  const auto script =
      handling(sys::SignalSet{SIGTERM, SIGINT}, running(1, "sh", {running(2, "postgres")}));
  const auto preset = choose_preset({&script, 1}, Sender::ebbtide, SIGINT).preset;
  CHECK(preset.order == Order::count_first);
  CHECK(preset.source == SourceKind::postgres);
}

TEST_CASE("a signal that is known to harm a server is named, and its own preset never is") {
  const auto harm = [](const char* name, Signal signal, Order order) {
    return harm_of(identify({name}), signal, order);
  };
  CHECK(contains(harm("postgres", SIGQUIT, Order::count_first), "crash recovery"));
  CHECK(contains(harm("postgres", SIGINT, Order::signal_first), "may cut its work"));
  CHECK(contains(harm("mysqld", SIGTERM, Order::signal_first), "may cut its work"));
  CHECK(contains(harm("php-fpm", SIGQUIT, Order::signal_first), "may cut its work"));
  CHECK(harm("postgres", SIGINT, Order::count_first).empty());
  CHECK(harm("gunicorn", SIGTERM, Order::signal_first).empty());
  for (const auto& row : presets) {
    INFO(row.name);
    CHECK(harm_of({.preset = &row}, row.signal, row.order).empty());
  }
}

TEST_CASE("auto uses a preset's admin port only if the server listens on it") {
  auto envoy = running(1, "envoy");
  envoy.ports = {9901};
  CHECK(chosen(envoy).notify_url == preset_named("envoy").notify_url);
  envoy.ports = {15000};
  CHECK(chosen(envoy).notify_url.empty());
  CHECK(chosen(envoy).ignore_port == 0);
}

TEST_CASE("auto assumes plain HTTP/1 of no server that offers HTTP/2 by default") {
  for (const auto* const name : {"traefik", "caddy", "envoy", "haproxy", "nginx"}) {
    CHECK(chosen(running(1, name)).wait_for != WaitFor::http_requests);
    CHECK(chosen(running(1, name)).clients == Clients::unknown);
  }
  CHECK(chosen(running(1, "postgres")).clients == Clients::sessions);
}

TEST_CASE("below a trap, only a server that finishes its work on TERM is signalled first") {
  const auto below_trap = [](std::string_view name) {
    return chosen(trapping_term(running(1, "sh", {running(2, name)})));
  };
  CHECK(counts_first(below_trap("nginx")));
  CHECK(below_trap("uvicorn").order == Order::signal_first);
  CHECK(below_trap("sidekiq").wait_for == WaitFor::nothing);
}

TEST_CASE("a hook counts first, unless the kubelet's TERM lets the server finish") {
  const auto in_hook = [](const Program& root) { return chosen(root, Sender::platform); };
  CHECK(counts_first(in_hook(running(1, "nginx"))));
  CHECK(in_hook(running(1, "tidb-server")).order == Order::signal_first);
  CHECK(in_hook(running(1, "uvicorn")).order == Order::signal_first);
  CHECK(in_hook(running(1, "dumb-init", {running(2, "uvicorn")})).order == Order::signal_first);
  CHECK(counts_first(in_hook(running(1, "su app", {running(2, "uvicorn")}))));
  CHECK(counts_first(in_hook(running(1, "sh", {running(2, "gunicorn")}))));
  CHECK(in_hook(running(1, "sh", {running(2, "celery worker")})).wait_for == WaitFor::nothing);
}

TEST_CASE("a server's signal is a stop request below a process manager, but a JVM's QUIT is not") {
  const auto is_stopped_by_quit = [](const Program& root) {
    return stops_a_server_in({&root, 1}, SIGQUIT);
  };
  CHECK(is_stopped_by_quit(running(1, "supervisord", {running(2, "php-fpm")})));
  CHECK(is_stopped_by_quit(running(1, "runsvdir", {running(2, "runsv", {running(3, "nginx")})})));
  CHECK_FALSE(is_stopped_by_quit(running(1, "java org.apache.catalina.startup.Bootstrap")));
  CHECK_FALSE(is_stopped_by_quit(running(1, "java -jar shop.jar", {running(2, "nginx")})));
}

TEST_CASE("a process whose main thread has exited runs on") {
  const auto with_threads = [](const std::string& threads) {
    return sys::parse_stat("7 (a) Z 1 6 6 0 -1 4 0 0 0 0 0 0 0 0 20 0 " + threads + " 0 12 0\n");
  };
  CHECK(with_threads("1").value().has_exited());
  CHECK_FALSE(with_threads("3").value().has_exited());
}
