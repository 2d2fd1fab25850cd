"""`ebbtide rehearse` with requests that have a body, and with the user's own client."""

import json
import shlex
import sys

import pytest
from rehearsed import HERE, QUICK, Server, node

from support.servers.applications import Grpc
from support.servers.postgres import PgBouncer
from support.servers.redis import Redis

AT_ONCE = ["--sleep=0", "--order=signal-first", "--wait-for=nothing"]


def load_exec(*words):
    return f"--load-exec={shlex.join(map(str, words))}"


class TestRequests:
    """The server refuses a GET, and logs every other request."""

    SERVER = """
        const [port, log] = process.argv.slice(1);
        require("http").createServer(async (request, response) => {
          let body = "";
          for await (const piece of request) body += piece;
          const seen = [request.method, request.headers["content-type"] ?? null, body];
          require("fs").appendFileSync(log, JSON.stringify(seen) + "\\n");
          const status = request.method === "GET" ? 405 : 200;
          response.writeHead(status, { "Content-Length": 2 }).end("ok");
        }).listen(port, "127.0.0.1")"""

    def rehearse(self, folder, *options):
        server = Server(folder)
        server.command = ["node", "-e", self.SERVER, server.port, server.log]
        result = server.rehearse(*QUICK, "--preset=http", "--clients=new,pooled", *options)
        (request,) = set(server.log.read_text().splitlines())
        return result, json.loads(request)

    def test_a_load_that_only_gets_4xx_does_not_pass(self, folder):
        result, _ = self.rehearse(folder)
        assert (result.clean, result.findings) == (False, ["rejected"])
        assert "HTTP 405" in result.advice

    @pytest.mark.parametrize(
        ("options", "expected"),
        [
            (["--load-data=a=1, b=2"], ["POST", "application/x-www-form-urlencoded", "a=1, b=2"]),
            (["--load-method=put", '--load-data={"a":1}'], ["PUT", "application/json", '{"a":1}']),
            (["--load-data=@FILE", "--header=Content-Type: a/b"], ["POST", "a/b", "[\0\n"]),
            (["--load-method=HEAD"], ["HEAD", None, ""]),
        ],
    )
    def test_method_and_body_are_as_curls(self, options, expected, folder):
        (folder / "body").write_text("[\0\n")
        options = [option.replace("FILE", str(folder / "body")) for option in options]
        result, request = self.rehearse(folder, *options)
        assert (result.clean, request) == (True, expected)


def assert_only_the_drain_saves(server, load, harsh, good, complaint):
    lost = server.rehearse(*QUICK, load, *harsh)
    assert (lost.clean, lost.findings) == (False, ["load_failed"])
    assert complaint in lost.advice
    saved = server.rehearse(*QUICK, load, *good)
    assert (saved.clean, saved.findings) == (True, ["clean"])
    assert saved.run["sent"] > 0


def test_beside_a_url_a_client_need_not_end_before_the_stop(folder):
    server = node(folder)
    load = load_exec("curl", "--noproxy", "*", f"http://127.0.0.1:{server.port}/3000")
    result = server.rehearse(*QUICK, "--clients=new", "--preset=http", load)
    result.assert_lost_nothing()
    assert result.run["seconds"] > 1.5


def test_pgbench_on_pgbouncer(folder, postgres):
    bouncer = PgBouncer(folder, "1.18", postgres)
    (folder / "script.sql").write_text("select pg_sleep(0.05);\n")
    address = f"host=127.0.0.1 port={bouncer.port} user=postgres"
    load = load_exec("pgbench", "-n", "--time=2", "--file", folder / "script.sql", address)
    server = Server(folder, None, bouncer.command)
    good = ["--preset=pgbouncer", "--sleep=3s"]
    assert_only_the_drain_saves(server, load, AT_ONCE, good, "pgbench exited with status")


def test_a_grpc_client(folder):
    grpc = Grpc(folder)
    load = load_exec(sys.executable, HERE / "grpc_call.py", grpc.port, "/sleep/2000")
    server = Server(folder, None, grpc.command)
    harsh = [*AT_ONCE, "--signal=HUP"]
    assert_only_the_drain_saves(server, load, harsh, ["--preset=graceful"], "UNAVAILABLE")


def test_a_script_that_queues_jobs_for_sidekiq(folder, start):
    def rehearse(*options):
        redis = Redis(folder)
        start(redis.command)
        redis.wait_ready()
        sidekiq = ["sidekiq", "--require", HERE / "naps.rb", "--concurrency=1"]
        server = Server(folder, None, sidekiq, {"REDIS_URL": f"redis://127.0.0.1:{redis.port}"})
        load = load_exec(HERE / "queue-job", redis.port)
        return server.rehearse("--no-compare", "--lag=0", load, *options)

    lost = rehearse("--preset=worker", "--signal=QUIT")
    assert (lost.failed, lost.findings) == (1, ["load_failed"])
    assert "the job was lost" in lost.advice
    saved = rehearse("--preset=worker", "--signal=TERM")
    assert (saved.run["sent"], saved.clean) == (1, True)
    assert saved.printed["suggested_sleep"] is None


@pytest.mark.parametrize(
    ("program", "complaint"),
    [
        ("sh -c 'echo no such host >&2; exit 9'", '(sh exited with status 9: "no such host")'),
        ("sleep 600", "it must end by itself"),
        ("no-such-program", "cannot run no-such-program"),
    ],
)
def test_a_client_that_never_succeeds(program, complaint, call, folder):
    server = Server(folder, None, ["sleep", "600"])
    rehearsal = call(server.rehearsal("--load-exec", program, "--start-timeout=1s"), 1)
    assert complaint in rehearsal.stderr
