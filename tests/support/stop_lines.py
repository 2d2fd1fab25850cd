"""Lines as `stops watch` prints them."""

import json

from support.deployment_stand_in import CLEAN_STOP


def stop_line(number: int, workload: str = "web", **fields: object) -> str:
    """A clean stop with a sleep of 10s, apart from `fields`. Each number is another pod."""
    line = {
        "kind": "ebbtide.stop",
        "version": 1,
        "time": "2026-03-01T12:00:11Z",
        "namespace": "shop",
        "workload": f"deployment/{workload}",
        "pod": f"{workload}-5d8f7c9b64-{number:07}",
        "uid": f"0d5c1b1e-7a52-4c1f-9e0b-{number:012}",
        "node": "node-1",
        "cause": "deleted",
        "result": "clean",
        "container": "main",
        "exit_code": 0,
        "reason": "Completed",
        "exited_at": "2026-03-01T12:00:10Z",
        "grace_period": 30,
        **CLEAN_STOP,
        "late_callers": [
            {"peer": "10.0.0.1", "name": "node/node-1", "periodic": True, "kept": False}
        ],
    }
    return json.dumps(line | fields, separators=(",", ":"))
