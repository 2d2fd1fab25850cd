"""Real databases, whose sessions are ended only outside a transaction."""

import contextlib
import json
import os
import shlex
import shutil
import signal
import socket
import sys
import threading

import psycopg2
import pytest

from support.binary import KUBERNETES, ebbtide
from support.guarded import PATIENT
from support.namespaces import IS_ROOT, NEW_USER, UNPRIVILEGED
from support.servers.mariadb import MariaDb
from support.servers.mysql import MySql
from support.servers.postgres import Postgres, SqlServer, connect
from support.waiting import stays, wait_until

full = pytest.mark.full
MARIADB = pytest.param("mariadb", marks=full)
MYSQL = pytest.param("mysql", marks=full)
AT_ONCE = PATIENT | {"EBBTIDE_SLEEP": "0", "EBBTIDE_MAX_DELAY": "0", "EBBTIDE_PROBE_TIMEOUT": "30s"}


@pytest.fixture
def server(name, folder):
    if name == "mysql" and not shutil.which("micromamba"):
        pytest.skip("MySQL comes from conda-forge, which needs micromamba")
    return {"postgres": Postgres, "mariadb": MariaDb, "mysql": MySql}[name](folder)


@pytest.fixture
def asking(server):
    """The options with which ebbtide can ask this server."""
    client = [] if isinstance(server, Postgres) else ["--sql-client", server.sql_client()]
    return ["--preset", "auto", *client]


@pytest.fixture
def wrap(server, container):
    def start_under_run(*options, settings=(), env=AT_ONCE):
        run = container(ebbtide("run", *options, "--", *server.command, *settings), env)
        server.wait_ready()
        return run

    return start_under_run


@pytest.fixture
def wrap_beside_exporter(server, container):
    def start_under_run(preset):
        exporter = f"env --default-signal {sys.executable} -u -m http.server -b 127.0.0.1 0"
        command = ["sh", "-c", f'{exporter} & exec "$@"', "-", *server.command]
        run = container(ebbtide("run", "--preset", preset, "--", *command), AT_ONCE)
        server.wait_ready()
        run.wait_for_line("Serving HTTP")
        return run

    return start_under_run


@pytest.fixture
def idle_session(server, keep):
    def connect_and_rest():
        session = keep(server.client())
        assert session.request()
        return session

    return connect_and_rest


@pytest.fixture
def record(folder):
    (folder / "termination-log").touch()
    return folder / "termination-log"


@pytest.fixture
def pod(server, container, folder, record):
    """The server as a container's PID 1, whose termination message is `record`."""
    setup = f"""mkdir {folder}/dev; mount -n --rbind /dev {folder}/dev; mount -n -t tmpfs dev /dev
        ln -s {folder}/dev/* /dev; ln -sf {record} /dev/termination-log"""
    started = container(server.command, setup=setup)
    server.wait_ready()
    return started


def totals(summary):
    return summary["doubts"], summary["sessions_ended"], summary["transactions_aborted"]


def doubts_after_ending(name):
    """MySQL's and MariaDB's KILL can race with a new transaction, unseen."""
    return [] if name == "postgres" else ["sessions_open"]


def assert_ends_only_the_idle_one(idle, transaction, drain):
    """The transaction's client stays connected afterwards, as a pool would."""
    drain.wait_for_event("count", count=1)
    assert not idle.request()
    assert stays(lambda: drain.running)
    assert transaction.commit()


@pytest.mark.parametrize(
    ("name", "stop_request"),
    [("postgres", "TERM"), ("postgres", "INT"), ("mariadb", "TERM"), ("mysql", "TERM")],
)
def test_the_wrapper_ends_each_session_outside_its_transaction(
    name, stop_request, server, wrap, asking, idle_session, keep
):
    run = wrap(*asking)
    idle, transaction = idle_session(), keep(server.begin())
    run.signal(signal.Signals[f"SIG{stop_request}"])
    assert_ends_only_the_idle_one(idle, transaction, run)
    assert run.wait() == 0
    assert totals(run.summary) == (doubts_after_ending(name), 2, 0)
    assert not run.events("harmful_signal")


SCRIPTS = {
    "no exec": '"$@"; echo over',
    "a fast shutdown in a trap": """trap 'kill -INT $!' TERM; "$@" & wait; wait""",
}


@pytest.mark.parametrize("name", ["postgres"])
@pytest.mark.parametrize("preset", ["auto", "postgres"])
@pytest.mark.parametrize("script", SCRIPTS)
def test_an_entrypoint_script_aborts_nothing(script, preset, server, container, idle_session, keep):
    command = ["sh", "-c", SCRIPTS[script], "-", *server.command]
    run = container(ebbtide("run", "--preset", preset, "--", *command), AT_ONCE)
    server.wait_ready()
    idle, transaction = idle_session(), keep(server.begin())
    run.signal(signal.SIGTERM)
    assert_ends_only_the_idle_one(idle, transaction, run)
    run.wait()
    assert totals(run.summary)[1:] == (2, 0)


@pytest.mark.parametrize("name", ["postgres"])
def test_a_named_preset_finds_its_server_below_a_shell(server, container, start, idle_session):
    shell = container(["sh", "-c", SCRIPTS["no exec"], "-", *server.command])
    server.wait_ready()
    idle_session()
    start(ebbtide("drain", "--preset", "postgres", "--pid", 1), KUBERNETES | AT_ONCE, inside=shell)
    assert shell.wait() == 0


@pytest.mark.parametrize("name", ["postgres"])
def test_beside_another_program_it_still_gets_its_signal_first(server, wrap_beside_exporter, keep):
    run = wrap_beside_exporter("postgres")
    transaction = keep(server.begin())
    run.signal(signal.SIGTERM)
    run.wait_for_event("signal")
    assert transaction.commit()


@pytest.mark.parametrize("name", ["postgres"])
@pytest.mark.parametrize(("trapped", "given"), [("USR2", ["--signal", "USR2"]), ("TERM", [])])
def test_a_signal_that_a_script_traps_goes_to_the_script(trapped, given, server, container, start):
    script = f"""trap 'exit 7' {trapped}; "$@" & wait"""
    shell = container(["sh", "-c", script, "-", *server.command])
    server.wait_ready()
    hook = ebbtide("drain", "--preset", "postgres", "--pid", 1, *given)
    start(hook, KUBERNETES | AT_ONCE, inside=shell)
    assert shell.wait() == 7


@pytest.mark.parametrize("name", ["postgres"])
def test_in_a_mixture_the_summary_names_the_servers_own_signal(wrap_beside_exporter):
    run = wrap_beside_exporter("auto")
    run.signal(signal.SIGINT)
    assert run.wait() == 0
    assert run.summary["signal"] == "TERM"


@pytest.mark.parametrize("name", ["postgres"])
def test_a_connection_that_has_not_logged_in_has_no_transaction(server, wrap, keep):
    run = wrap("--preset", "auto", "--deadline", "1s")
    keep(socket.create_connection(("127.0.0.1", server.port)))
    assert keep(server.client()).request()  # The server has now accepted both.
    run.signal(signal.SIGTERM)
    assert run.wait() == 0
    assert run.summary["transactions_aborted"] == 0


@pytest.mark.parametrize("name", [MARIADB])
def test_a_transaction_is_waited_for_after_a_cancel_that_came_too_late(
    server, wrap, asking, idle_session, keep
):
    run = wrap(*asking)
    idle, transaction = idle_session(), keep(server.begin())
    assert idle.execute(
        "select id into @id from information_schema.processlist"
        " where command = 'Sleep' order by id desc limit 1"
    )
    assert idle.execute("kill query @id")
    run.signal(signal.SIGTERM)
    assert_ends_only_the_idle_one(idle, transaction, run)
    assert run.wait() == 0


def test_a_password_is_not_shown_if_the_clients_quotes_are_forgotten(call):
    refusal = call(ebbtide("count", "--sql-client", "mariadb", "-phunter2"), 2).stderr
    assert "has no option -p" in refusal
    assert "hunter2" not in refusal


@full
@pytest.mark.parametrize("name", ["postgres", "mariadb"])
def test_a_drain_by_hand_does_the_same(name, server, asking, start, idle_session, keep):
    backend = start(server.command)
    server.wait_ready()
    idle, transaction = idle_session(), keep(server.begin())
    options = ["--preset", "postgres" if name == "postgres" else "mysql", *asking[2:]]
    drain = start(ebbtide("drain", *options, "--pid", backend.pid), AT_ONCE)
    assert_ends_only_the_idle_one(idle, transaction, drain)
    assert (drain.wait(), backend.wait()) == (0, 0)
    assert totals(drain.summary) == (doubts_after_ending(name), 2, 0)


@pytest.mark.parametrize(
    ("name", "target"),
    [("postgres", ["--pid", 1]), ("postgres", []), pytest.param("mariadb", [], marks=full)],
)
def test_a_hook_does_the_same_and_leaves_the_record(
    target, server, asking, pod, record, start, idle_session, keep
):
    idle, transaction = idle_session(), keep(server.begin())
    hook = start(ebbtide("drain", *asking, *target), KUBERNETES | AT_ONCE, inside=pod)
    assert_ends_only_the_idle_one(idle, transaction, hook)
    if not target:
        assert hook.wait() == 0
        pod.signal(signal.SIGINT if isinstance(server, Postgres) else signal.SIGTERM)
    assert pod.wait() == 0
    summary = json.loads(record.read_text().splitlines()[1])
    # The hook dies with the server, perhaps before it has written the last session down.
    assert summary["sessions_ended"] >= 1
    assert (summary["verdict"] != "lost", summary["transactions_aborted"]) == (True, 0)


@pytest.mark.parametrize("name", ["postgres"])
def test_an_observer_knows_that_a_database_has_sessions(server, pod, record, call, keep):
    keep(server.begin())
    facts = ["--fact", "mode=observe", "--fact", "old-sleep=1"]
    call(ebbtide("drain", *facts), env=KUBERNETES, inside=pod)
    wait_until(lambda: "sessions_open" in record.read_text(), "the observer's doubt")


@pytest.mark.parametrize("name", ["postgres", MARIADB, MYSQL])
def test_a_transaction_that_outlasts_the_deadline_is_lost(server, wrap, asking, keep):
    run = wrap(*asking, "--deadline", "2s")
    transaction = keep(server.begin())
    run.signal(signal.SIGTERM)
    assert run.wait() == 0
    assert not transaction.commit()
    assert (run.summary["verdict"], run.summary["transactions_aborted"]) == ("lost", 1)


@pytest.mark.parametrize("name", ["postgres", MARIADB])
def test_no_session_is_ended_by_the_sleep_a_count_or_an_observer(
    server, wrap, asking, idle_session, start, count
):
    run = wrap(*asking, "--sleep", "50s", "--max-delay", "50s")
    idle = idle_session()
    counting = ["--preset", "postgres"] if isinstance(server, Postgres) else asking
    wait_until(lambda: count(*counting, "--pid", run.pid)["count"] == 1, "a count of 1")
    run.signal(signal.SIGTERM)
    run.wait_for_event("phase", phase="settle")
    facts = ["--fact", "mode=observe", "--fact", "old-sleep=1"]
    observer = start(ebbtide("drain", *asking, *facts), KUBERNETES, inside=run)
    assert observer.wait() == 0
    assert idle.request()


@full
@pytest.mark.parametrize("name", ["postgres"])
def test_a_replica_is_not_ended_and_does_not_hold_the_stop(server, wrap, start, keep, folder):
    run = wrap("--preset", "postgres")
    (folder / "wal").mkdir()
    address = ["-h", "127.0.0.1", "-p", server.port, "-U", "postgres"]
    replica = start([server.programs / "pg_receivewal", *address, "-nv", "-D", folder / "wal"])
    replica.wait_for_line("starting log streaming")
    transaction = keep(server.begin())
    run.signal(signal.SIGTERM)
    run.wait_for_event("count", count=1)
    assert stays(lambda: replica.running)
    assert transaction.commit()
    assert run.wait() == 0
    assert totals(run.summary) == ([], 1, 0)
    assert "terminating walsender" not in run.stderr


@full
@pytest.mark.parametrize("name", ["postgres"])
def test_a_base_backup_is_waited_for(server, wrap, start):
    run = wrap("--preset", "auto")
    address = ["-h", "127.0.0.1", "-p", server.port, "-U", "postgres"]
    # Its output blocks, so the backup runs until the test reads it.
    output = ["--checkpoint=fast", "--wal-method=fetch", "--verbose", "--format=tar", "-D", "-"]
    read_end, write_end = os.pipe()
    with open(read_end, "rb") as archive:
        backup = start([server.programs / "pg_basebackup", *address, *output], stdout=write_end)
        os.close(write_end)
        backup.wait_for_line("checkpoint completed")
        run.signal(signal.SIGTERM)
        run.wait_for_event("backup")
        assert stays(lambda: backup.running and not run.events("signal"))
        assert archive.read()
    assert (backup.wait(), run.wait()) == (0, 0)
    assert totals(run.summary) == ([], 0, 0)


@pytest.mark.parametrize("name", ["postgres"])
def test_without_titles_no_session_is_ended(wrap, idle_session):
    run = wrap("--preset", "auto", settings=["--update-process-title=off"])
    idle = idle_session()
    run.signal(signal.SIGTERM)
    assert "update_process_title" in run.wait_for_event("unknown")["message"]
    assert stays(idle.request)
    idle.close()
    assert run.wait() == 0
    assert run.summary["sessions_ended"] == 0


@full
@pytest.mark.parametrize("name", ["postgres"])
def test_a_title_that_is_cut_off_is_not_believed(server, start, count, keep):
    """With no environment, a title has only the room of `postgres -D DATA`."""
    *_, program, _, data = server.command[: server.command.index("-D") + 2]
    with (data / "postgresql.conf").open("a") as settings:
        print(f"port = {server.port}\nunix_socket_directories = ''", file=settings)
        print(f"dynamic_shared_memory_type = mmap\ncluster_name = {'x' * 60}", file=settings)
    backend = start([*UNPRIVILEGED, "env", "-i", program, "-D", data], cwd=data.parent)
    server.wait_ready()
    keep(server.begin())
    assert "cut off" in count("--preset", "postgres", "--pid", backend.pid)["reason"]


@full
@pytest.mark.skipif(not IS_ROOT, reason="it takes a second user")
@pytest.mark.parametrize("name", ["postgres"])
def test_a_session_of_another_user_is_waited_for(server, container, start, idle_session, installed):
    pod = container(server.command)
    server.wait_ready()
    idle = idle_session()
    stranger = ["setpriv", "--reuid=1234", "--regid=1234", "--clear-groups", installed]
    command = [*stranger, *ebbtide("drain", "--preset", "postgres")[1:]]
    hook = start(command, KUBERNETES | AT_ONCE, inside=pod)
    assert "another user" in hook.wait_for_event("sessions")["message"]
    assert stays(lambda: hook.running and idle.request())
    idle.close()
    assert hook.wait() == 0


@full
@pytest.mark.parametrize("name", ["postgres"])
def test_an_only_replica_stops_under_a_pool_that_comes_back_and_aborts_nothing(server, wrap):
    run = wrap("--preset", "auto")
    outcomes, is_over = [], threading.Event()

    def work():
        while not is_over.wait(0.02):
            with (
                contextlib.suppress(psycopg2.Error),
                contextlib.closing(connect(server.port)) as db,
            ):
                while not is_over.wait(0.1):
                    db.cursor().execute("select 1")
                    outcomes.append("begun")
                    is_over.wait(0.2)
                    db.commit()
                    outcomes.append("committed")

    clients = [threading.Thread(target=work) for _ in range(4)]
    for client in clients:
        client.start()
    try:
        wait_until(lambda: outcomes.count("committed") >= 4, "the pool to work")
        run.signal(signal.SIGINT)
        assert run.wait() == 0
    finally:
        is_over.set()
        for client in clients:
            client.join()
    assert outcomes.count("begun") == outcomes.count("committed")
    assert run.summary["transactions_aborted"] == 0


@full
@pytest.mark.parametrize("name", ["postgres"])
def test_another_signal_waits_for_the_count_and_a_harmful_one_is_named(server, wrap, keep):
    run = wrap("--preset", "postgres", "--signal", "QUIT")
    transaction = keep(server.begin())
    run.signal(signal.SIGTERM)
    assert "crash recovery" in run.wait_for_event("harmful_signal")["message"]
    run.wait_for_event("count", count=1)
    assert stays(lambda: not run.events("signal"))
    assert transaction.commit()
    assert run.wait_for_event("signal")["signal"] == "QUIT"


@full
@pytest.mark.parametrize("name", ["mariadb"])
def test_an_old_list_of_transactions_ends_no_session(server, wrap, asking, idle_session, keep):
    """InnoDB does not bring its list up to date while someone keeps reading it."""
    run = wrap(*asking)
    reader = idle_session()
    read = "select * from information_schema.innodb_trx"
    assert reader.execute(read)
    transaction = keep(server.begin())
    assert reader.execute(read)
    run.signal(signal.SIGTERM)
    stays(lambda: reader.execute(read), 1)
    reader.close()
    assert transaction.commit()
    assert run.wait() == 0


@pytest.mark.parametrize("name", [MARIADB, MYSQL])
@pytest.mark.parametrize("where", ["on another port", "on another host"])
def test_a_client_that_reaches_another_server_is_not_believed(
    where, server, asking, start, idle_session
):
    """In another pod, the port would be the same, and only the host's name would differ."""
    rename = ["unshare", *NEW_USER, "--uts", "sh", "-c", 'hostname db-1 && exec "$@"', "-"]
    is_remote = where == "on another host"
    other = start([*(rename if is_remote else []), *server.command])
    server.wait_ready()
    idle = idle_session()
    target = other if is_remote else start(["sleep", "infinity"])
    drain = start(ebbtide("drain", *asking, "--pid", target.pid), AT_ONCE)
    assert "not the one that is being stopped" in drain.wait_for_event("unknown")["message"]
    assert stays(idle.request)


@pytest.mark.parametrize("name", [MYSQL])
def test_mysql_waits_for_a_bare_begin_and_for_a_backups_lock(wrap, asking, idle_session):
    run = wrap(*asking)
    begun, backup = idle_session(), idle_session()
    assert begun.execute("begin") and backup.execute("flush tables with read lock")
    run.signal(signal.SIGTERM)
    run.wait_for_event("count", count=2)
    assert stays(lambda: not run.events("signal"))
    assert backup.execute("unlock tables") and begun.commit()
    assert run.wait() == 0
    assert totals(run.summary) == (["sessions_open"], 2, 0)


@pytest.mark.parametrize("name", [MYSQL])
def test_the_documented_privileges_suffice_on_mysql(server, wrap, idle_session):
    run = wrap("--preset", "auto", "--sql-client", server.sql_client("--user=drain", "-phunter2"))
    admin = idle_session()
    assert admin.execute("create user drain identified by 'hunter2'")
    assert admin.execute("grant select on performance_schema.* to drain")
    assert admin.execute("grant connection_admin, system_user on *.* to drain")
    run.signal(signal.SIGTERM)
    assert run.wait() == 0
    assert totals(run.summary) == (["sessions_open"], 1, 0)
    assert "hunter2" not in run.stderr


@pytest.mark.parametrize("name", [MYSQL])
def test_mysql_without_its_performance_schema_cannot_be_asked(wrap, asking, idle_session):
    run = wrap(*asking, settings=["--performance-schema=OFF"])
    idle = idle_session()
    run.signal(signal.SIGTERM)
    assert "performance schema" in run.wait_for_event("unknown")["message"]
    assert stays(idle.request)


@pytest.mark.parametrize(
    ("client", "cause"),
    [
        ("MYSQL_PWD=hunter2 mariadb", "No such file"),
        ("mariadb --no-defaults --pasword=hunter2", "exited with status"),
        ("mariadb --no-defaults -phunter2 --socket={folder}/none", "ERROR 2002"),
        ("sh -c 'echo hunter2; sleep 60'", "no answer within"),
    ],
)
def test_a_client_that_fails_makes_the_count_unknown_and_shows_no_password(
    client, cause, call, folder
):
    timeout = "0.2s" if "sleep" in client else "30s"
    options = ["--sql-client", client.format(folder=folder), "--probe-timeout", timeout]
    count = call(ebbtide("count", *options, "--log-level", "debug"), 4)
    assert cause in count.stderr
    assert "hunter2" not in count.stderr + count.stdout


@full
@pytest.mark.parametrize("name", ["mariadb"])
@pytest.mark.parametrize("form", ["sh -c {}", "{} --table --verbose"])
def test_the_client_may_be_in_a_script_and_print_as_it_likes(form, server, start, count, keep):
    start(server.command)
    server.wait_ready()
    keep(server.begin())
    client = shlex.quote(server.sql_client()) if "sh" in form else server.sql_client()
    assert count("--sql-client", form.format(client), env=AT_ONCE)["count"] == 1


@pytest.mark.parametrize("name", ["mariadb"])
@pytest.mark.parametrize("client", [[], ["--sql-client", "false"]])
def test_where_it_cannot_ask_a_running_statement_is_waited_for(client, wrap, idle_session):
    """Sent straight after an answer, the statement looks answered to the kernel."""
    run = wrap("--preset", "auto", *client)
    session = idle_session()
    threading.Timer(0.3, run.signal, [signal.SIGTERM]).start()
    assert session.request() and session.request(1.5)
    session.close()
    assert run.wait() == 0
    assert len(run.events("sql_client")) == (0 if client else 1)


@pytest.mark.parametrize("name", ["mariadb"])
def test_where_it_cannot_ask_an_open_session_is_never_clean(server, wrap, keep):
    run = wrap("--preset", "auto", "--deadline", "0.5s")
    keep(server.begin())
    run.signal(signal.SIGTERM)
    assert run.wait() == 0
    assert "sessions_open" in run.summary["doubts"]


@pytest.mark.parametrize("preset", ["auto", "haproxy"])
def test_an_idle_pool_does_not_keep_haproxy_alive(preset, postgres, container, folder, keep):
    proxy = SqlServer()
    (folder / "haproxy.cfg").write_text(f"""
        global
            maxconn 100
        listen database
            mode tcp
            bind 127.0.0.1:{proxy.port}
            timeout connect 1m
            timeout client 8h
            timeout server 8h
            server only 127.0.0.1:{postgres.port}\n""")
    options = ["--preset", preset, "--deadline", "1s"]
    haproxy = ["haproxy", "-db", "-f", folder / "haproxy.cfg"]
    run = container(ebbtide("run", *options, "--", *haproxy), AT_ONCE)
    proxy.wait_ready()
    assert keep(proxy.client()).request()
    run.signal(signal.SIGTERM)
    run.wait()
    assert run.wait_for_event("signal")["signal"] == "USR1"
    assert run.wait_for_event("deadline_signal")["signal"] == "TERM"
    assert run.summary["verdict"] == "unsure", "the session may have had a transaction open"
