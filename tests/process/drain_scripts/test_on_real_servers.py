"""The lines of docs/drain-scripts.md, as preStop hooks, against the servers that Debian has."""

import os
import shutil
import signal
from types import SimpleNamespace

import pytest
from platforms import Machine

from drain_scripts import SLOW_START, SYSTEM_PATH, assert_drained, assert_held
from support.namespaces import UNPRIVILEGED
from support.process import signal_program
from support.servers.postgres import Postgres
from support.waiting import stays, wait_until


@pytest.fixture
def machine(folder, keep):
    """For servers that expect to own /run and /var. Its PID 1 reaps their orphans."""
    return keep(Machine(folder, ["catatonit", "-P"], {}))


def test_nats_tells_its_client_to_move_and_the_line_waits_for_its_exit(
    pod, begin_hook, start, network, keep, folder
):
    (folder / "nats.conf").write_text(
        'listen: "127.0.0.1:4222"\npid_file: "/var/run/nats/nats.pid"\n'
        'lame_duck_grace_period: "1s"\n'
    )
    server = start(["nats-server", "-c", folder / "nats.conf"], inside=pod)
    server.wait_for_line("Server is ready")
    client = keep(network.connect(4222))
    replies = keep(client.makefile("rb"))
    client.sendall(b'CONNECT {"protocol":1,"verbose":false}\r\nPING\r\n')
    assert b"PONG\r\n" in iter(replies.readline, b"")
    drain = begin_hook("NATS")
    assert any(b'"ldm":true' in line for line in replies)
    assert_drained(drain)
    assert "the server exited" in drain.summary["message"]
    assert server.wait() == 0


@pytest.mark.full
def test_varnish_keeps_serving_until_its_last_session_has_ended(
    pod, begin_hook, start, network, keep, folder
):
    (folder / "ok.vcl").write_text(
        "vcl 4.1; backend default none; sub vcl_recv { return (synth(200)); }\n"
    )
    options = ["-F", "-j", "none", "-a", "127.0.0.1:6081", "-T", "none", "-p", "timeout_idle=600"]
    server = start(["varnishd", *options, "-n", folder / "v", "-f", folder / "ok.vcl"], inside=pod)
    server.wait_for_line("Child starts")
    client = keep(network.connect(6081))
    drain = begin_hook("Varnish")
    assert_held(drain)
    client.sendall(b"GET / HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n")
    assert keep(client.makefile("rb")).read().startswith(b"HTTP/1.1 200")
    assert_drained(drain)


@pytest.mark.full
def test_postfix_delivers_its_deferred_mail_before_it_is_stopped(
    machine, begin_hook, start, call, folder
):
    (folder / "main.cf").write_text(
        "compatibility_level = 3.6\n"
        "myhostname = mail.test\n"
        "inet_protocols = ipv4\n"
        "master_service_disable = inet\n"
        "relayhost = [127.0.0.1]:2525\n"
        "queue_directory = /var/lib/queue\n"
        "maillog_file = /dev/stdout\n"
    )
    shutil.copy("/usr/share/postfix/master.cf.dist", folder / "master.cf")
    (folder / "supervisord.conf").write_text(
        "[supervisord]\nnodaemon = true\nlogfile = /run/log\npidfile = /run/pid\n"
        "childlogdir = /run\n"
        "[program:postfix]\ncommand = postfix start-fg\nredirect_stderr = true\n"
        "stdout_logfile = /dev/stdout\nstdout_logfile_maxbytes = 0\n"
        "stopwaitsecs = 1\n"
    )
    there = {"env": {"MAIL_CONFIG": folder, "TMPDIR": "/var/tmp"}, "inside": machine}
    call(["mkdir", "/var/lib/queue"], **there)
    call(["postconf", "-F", "*/*/chroot=n"], **there)
    server = start(["supervisord", "-c", folder / "supervisord.conf"], **there)
    server.wait_for_line("daemon started")
    call(["sh", "-c", "echo hello | sendmail -f a@mail.test b@elsewhere.test"], **there)
    server.wait_for_line("status=deferred")

    drain = begin_hook("Postfix", **there)
    assert_held(drain)
    assert (folder / "container_is_terminating").exists()
    # Left alone, Postfix would try again after five minutes. So only a later flush delivers.
    server.wait_for_line("status=deferred", times=2)
    start(["smtp-sink", "-u", "nobody", "127.0.0.1:2525", "10"], **there)
    assert_drained(drain)
    assert "status=sent" in server.stdout
    assert server.wait() == 0


@pytest.mark.full
def test_rabbitmq_is_stopped_only_once_no_quorum_needs_it(machine, begin_hook, start, folder):
    def environment(number):
        return {
            "HOME": folder,
            "PATH": f"/usr/lib/rabbitmq/bin:{os.defpath}",
            "RABBITMQ_NODENAME": f"node{number}@localhost",
            "RABBITMQ_NODE_PORT": 5672 + number,
            "RABBITMQ_CONFIG_FILE": folder / "rabbitmq.conf",
            "RABBITMQ_ENABLED_PLUGINS_FILE": folder / "no-plugins",
            "RABBITMQ_LOGS": "-",
        }

    def control(*words):
        process = start(["rabbitmqctl", *words], environment(0), machine)
        assert process.wait(SLOW_START) == 0, process
        return process.stdout.strip()

    (folder / "rabbitmq.conf").write_text(
        "cluster_formation.peer_discovery_backend = classic_config\n"
        "cluster_formation.classic_config.nodes.1 = node0@localhost\n"
    )
    for number in (0, 1):
        node = start(["rabbitmq-server"], environment(number), machine)
        node.wait_for_line("Server startup complete", timeout=SLOW_START)
    # A queue with two members loses its quorum if either of them stops.
    control(
        "eval",
        'rabbit_amqqueue:declare(rabbit_misc:r(<<"/">>, queue, <<"jobs">>), true, false,'
        ' [{<<"x-queue-type">>, longstr, <<"quorum">>}], none, <<"test">>).',
    )

    drain = begin_hook("Bitnami's RabbitMQ", machine, environment(0))
    assert drain.wait_for_event("count", SLOW_START)["count"] == 1
    assert control("eval", "rabbit:is_running().") == "true"
    control("delete_queue", "jobs")
    assert_drained(drain, SLOW_START)
    assert control("eval", "rabbit:is_running().") == "false"


@pytest.mark.full
def test_drones_line_waits_for_dockers_container_and_for_its_events(
    machine, begin_hook, start, call, folder
):
    (folder / "image").mkdir()
    shutil.copy("/bin/busybox", folder / "image/sleep")
    archive = shutil.make_archive(folder / "image", "tar", folder / "image")
    (folder / "daemon.json").write_text(f'{{"deprecated-key-path": "{folder}/key.json"}}')
    options = ["--host=tcp://127.0.0.1:2375", "--tls=false", "--storage-driver=vfs"]
    options += ["--bridge=none", "--iptables=false", f"--config-file={folder}/daemon.json"]
    daemon = start(["dockerd", *options], inside=machine)
    daemon.wait_for_line("API listen on", timeout=SLOW_START)
    docker = ["docker", "-H", "tcp://localhost:2375"]
    call([*docker, "import", archive, "step"], inside=machine)
    call(
        [*docker, "run", "-d", "--name=step", "--net=none", "step", "/sleep", "600"], inside=machine
    )

    drain = begin_hook("Drone", machine)
    assert_held(drain)

    def counts_an_event_too():
        call([*docker, "tag", "step", "next"], inside=machine)
        return drain.events("count", count=2)

    wait_until(counts_an_event_too, "both sources to hold the drain")
    call([*docker, "kill", "step"], inside=machine)
    assert_drained(drain)


@pytest.mark.full
def test_lumenvoxs_line_takes_no_failed_lookup_for_the_end(
    machine, begin_hook, start, call, folder
):
    hosts = folder / "hosts"
    hosts.write_text("10.0.0.7 lumenvox.service.consul\n10.0.0.8 lumenvox.service.consul\n")
    (folder / "resolv.conf").write_text("nameserver 127.0.0.1\n")
    call(["mount", "-n", "--bind", folder / "resolv.conf", "/etc/resolv.conf"], inside=machine)
    options = ["--no-daemon", "--conf-file=/dev/null", "--no-resolv", "--no-hosts"]
    server = start(["dnsmasq", *options, f"--addn-hosts={hosts}"], inside=machine)
    server.wait_for_line(f"read {hosts}")

    def serve(text):
        hosts.write_text(text)
        signal_program(server.popen, "dnsmasq", signal.SIGHUP)

    drain = begin_hook("LumenVox", machine)
    assert_held(drain)
    serve("")
    server.wait_for_line(f"read {hosts}", times=2)
    assert stays(lambda: drain.running, 1.5)
    serve("10.0.0.8 lumenvox.service.consul\n")
    assert_drained(drain)


@pytest.mark.full
def test_repmgrd_has_shut_down_when_its_line_ends(pod, begin_hook, start, call, folder):
    postgres = Postgres(folder)
    server = start([*postgres.command, "--shared-preload-libraries=repmgr"], inside=pod)
    server.wait_for_line("ready to accept connections")
    (folder / "repmgr.conf").write_text(
        "node_id = 1\nnode_name = 'data-1'\n"
        f"conninfo = 'host=127.0.0.1 port={postgres.port} user=postgres'\n"
        f"data_directory = '{folder}/postgres'\n"
        f"repmgrd_pid_file = '{folder}/repmgrd.pid'\n"
        f"repmgrd_service_stop_command = 'kill $(cat {folder}/repmgrd.pid)'\n"
    )
    # repmgr refuses to run as root, and looks for its settings in the working directory.
    as_its_user = SimpleNamespace(enter=(*pod.enter, *UNPRIVILEGED, "env", f"--chdir={folder}"))
    there = {"env": {"PATH": f"{postgres.programs}:{SYSTEM_PATH}"}, "inside": as_its_user}
    call(["repmgr", "primary", "register"], **there)
    daemon = start(["repmgrd", "--daemonize=false"], **there)
    daemon.wait_for_line("monitoring cluster primary")
    assert_drained(begin_hook("A repmgrd sidecar", **there))
    assert daemon.wait() == 0
    assert server.running
