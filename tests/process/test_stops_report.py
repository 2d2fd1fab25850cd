"""`stops report`, on logs as kubectl and log stores return them."""

import csv
import gzip
import io
import json

import pytest

from support.binary import ROOT, binary
from support.stop_lines import stop_line

WEB = [stop_line(number) for number in range(1, 13)]
KILLED = stop_line(13, "jobs", result="killed", exit_code=137, verdict=None, seconds=30)
LATE = stop_line(14, "edge", traffic_ended=13, arrivals=[9] * 13)
LINES = [*WEB, KILLED, LATE]


@pytest.fixture
def report(call, folder):
    def run(content, *options, status=0):
        path = folder / "stops.log"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with path.open() as log:
            command = [binary(), "stops", "report", *options]
            return call(command, status, stdin=log, env={"LC_ALL": "C.UTF-8"})

    return run


def each(change):
    return "".join(change(line) + "\n" for line in LINES)


def as_csv():
    out = io.StringIO()
    csv.writer(out).writerows([["time", "message"], *(["12:00", line] for line in LINES)])
    return out.getvalue()


def docker(line):
    return json.dumps({"log": line + "\n", "stream": "stdout"})


FORMS = {
    "kubectl --prefix --timestamps": each(lambda x: f"[pod/w/watch] 2026-03-01T12:00:11.5Z {x}"),
    "a node's file": each(lambda line: f"2026-03-01T12:00:11.5Z stdout F {line}"),
    "logcli": each(lambda line: f'2026-03-01T12:00:11Z {{app="w", pod="w-1"}} {line}'),
    "Docker's file": each(docker),
    "Docker's file in a store": each(lambda line: json.dumps({"message": docker(line)})),
    "merged and sorted": each(
        lambda line: json.dumps({"a": {"b": 1}} | json.loads(line), sort_keys=True)
    ),
    "nested": each(lambda line: f'{{"_source": {{"json": {line}}}, "_id": 1}}'),
    "one array": json.dumps(LINES),
    "one object": json.dumps({"message": dict(enumerate(LINES))}),
    "CSV": as_csv(),
    "Windows": "\ufeff" + "\r\n".join(LINES),
    "among other lines": each(lambda line: f'ebbtide: warning: {{ "ebbtide.stop\n\n{line}'),
    "twice": each(lambda line: line + "\n" + line.replace("12:00:11Z", "12:00:12Z")),
    "a node's file, with lines in pieces": each(
        lambda line: f"T stdout P {line[:14]}\nT stderr F a log\nT stdout F {line[14:]}"
    ),
    "an indented reply": json.dumps({"hits": [{"doc": json.loads(x)} for x in LINES]}, indent=2),
    "beside a parsed copy": each(
        lambda line: json.dumps({"fields": json.loads(line) | {"namespace": "own"}, "line": line})
    ),
    "other times and numbers": each(
        lambda line: (
            line.replace("T12:00:1", " 13:00:1").replace('Z"', '+0100"').replace(":1.4,", ":14E-1,")
        )
    ),
    "without its time": each(lambda line: line.replace('"time":', '"@timestamp":')),
    "jq .": each(lambda line: json.dumps(json.loads(line), indent=2)),
    "jq -s": json.dumps([json.loads(line) for line in LINES], indent=2),
}


def test_the_table_has_the_worst_first_with_a_picture_and_advice(report):
    span, header, *rest = report(each(str)).stdout.splitlines()
    assert span == "14 stops from 2026-03-01T12:00:11Z to 2026-03-01T12:00:11Z"
    assert header.split()[:4] == ["NAMESPACE", "WORKLOAD", "STOPS", "RESULTS"]
    rows, advice = [" ".join(row.split()) for row in rest[::2]], rest[1::2]
    assert rows == [
        "shop deployment/jobs 1 1 killed 30s 30s -",
        "shop deployment/edge 1 1 clean 10s 10s █████████████ 13s",
        "shop deployment/web 12 12 clean 10s 10s █▄········ 10s",
    ]
    assert "PID 1 ignores TERM" in advice[0]
    assert "sleep longer, with `ebbtide/sleep: 20s`" in advice[1]
    assert "within 1.5s in all 12 stops; `ebbtide/sleep: 3s` would save 7s" in advice[2]


def test_workloads_that_need_nothing_share_a_line_and_none_passes_without_a_verdict(report):
    lines = [
        stop_line(1, "a", sleep=3),
        stop_line(2, "b", sleep=3),
        stop_line(3, "c", verdict=None, status="skipped: it has a hook"),
        stop_line(4, "d", verdict=None),
        stop_line(5, "d"),
    ]
    *_, row, _, unmeasured, fine = report("\n".join(lines)).stdout.splitlines()
    assert "1 unverified, 1 clean" in row
    assert unmeasured == "Not measured: shop/deployment/c (skipped: it has a hook)"
    assert fine == "Nothing to change: shop/deployment/a (protected), shop/deployment/b (protected)"


def test_the_lines_of_0_2_0_still_open_but_cannot_be_shown_to_be_whole(report):
    log = (ROOT / "tests/process/stops-0.2.0.log").read_text()
    result = json.loads(report(log, "--json").stdout)
    (web,) = result["workloads"]
    assert (result["stops"], result["gaps"], web["suggested_sleep"]) == (10, 1, 3)
    assert "no numbers" in report(log, "--fail-on=unverified", status=1).stderr


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_log_gives_the_same_report(form, report):
    workloads = json.loads(report(FORMS[form], "--json").stdout)["workloads"]
    fields = ["workload", "stops", "traffic_ended", "suggested_sleep"]
    assert [[workload[field] for field in fields] for workload in workloads] == [
        ["deployment/jobs", 1, None, None],
        ["deployment/edge", 1, 13, 20],
        ["deployment/web", 12, 1.4, 3],
    ]


def test_files_that_overlap_are_counted_once(report, folder):
    (folder / "monday").write_text("\n".join(WEB[:8]))
    result = json.loads(report("\n".join(WEB[4:]), folder / "monday", "-", "--json").stdout)
    assert (result["stops"], result["duplicates"]) == (12, 4)


def test_two_restarts_of_one_container_are_two_stops(report):
    restarts = [stop_line(1, cause="restarted", exited_at=f"2026-03-01T1{n}:00:00Z") for n in "011"]
    assert json.loads(report("\n".join([*restarts, stop_line(1)]), "--json").stdout)["stops"] == 3


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ([], 0),
        (["--fail-on", "lost,killed"], 1),
        (["--fail-on", "lost"], 0),
        (["--fail-on", "killed", "--since", "2026-03-01"], 1),
        (["--fail-on", "killed", "--since", "2026-03-01T12:00:12Z"], 0),
        (["--fail-on", "killed", "-n", "other"], 0),
        (["--fail-on", "unverified", "-n", "other"], 1),
        (["--fail-on", "kill"], 2),
        (["--since", "yesterday"], 2),
    ],
)
def test_the_gate(options, status, report):
    report(each(str), *options, status=status)


def test_a_record_that_cannot_be_read_is_named_and_gives_no_report(report):
    whole = "\n".join(WEB) + "\n"
    for bad, words in [
        (KILLED[:80], "cut off"),
        (stop_line(50, version=3), "not of version 1 or 2"),
        (stop_line(50, namespace="my shop"), "not the name of a namespace"),
        (stop_line(50, arrivals="[48,19]"), "stored as text"),
        (stop_line(50, namespace=None), "not the name of a namespace"),
    ]:
        done = report(whole + bad, status=1)
        assert ("line 13" in done.stderr, words in done.stderr, done.stdout) == (True, True, "")


@pytest.mark.parametrize(
    "content", [gzip.compress(KILLED.encode()), KILLED.encode("utf-16")], ids=["gzip", "UTF-16"]
)
def test_input_that_is_not_text_is_refused_even_after_text(content, report):
    assert "not UTF-8 text" in report(each(str).encode() + content, status=1).stderr


def test_only_the_line_that_a_watcher_is_writing_may_be_unfinished(report, folder):
    (record := folder / "record").mkdir()
    (record / "stops-00000001.jsonl").write_text("\n".join([*WEB, KILLED[:80]]))
    assert json.loads(report("", record, "--json").stdout)["stops"] == 12
    (record / "stops-00000002.jsonl").write_text(LATE + "\n")
    assert "1.jsonl: line 13: it is cut off" in report("", record, status=1).stderr


def test_a_folder_within_a_folder_is_named_as_unread(report, folder):
    for name in ("lost+found", "monday"):
        (folder / "logs" / name).mkdir(parents=True)
    (warning,) = report("", folder / "logs").stderr.splitlines()
    assert "logs/monday is a directory, and was not read" in warning


def test_a_missing_file_is_named(report, folder):
    assert "nothing: No such file" in report("", folder / "nothing", status=1).stderr


def test_names_cannot_drive_the_terminal(report):
    assert "\x1b" not in report(stop_line(1, "a\x1b[2Jb")).stdout
