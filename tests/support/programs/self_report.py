"""Prints, as one line of JSON, where this process was placed and what it was given."""

import json
import os
import sys


def foreground_group():
    try:
        return os.tcgetpgrp(0)
    except OSError:
        return None


report = {
    "pid": os.getpid(),
    "parent": os.getppid(),
    "group": os.getpgrp(),
    "session": os.getsid(0),
    "foreground": foreground_group(),
    "directory": os.getcwd(),
    "arguments": sys.argv[1:],
    "descriptors": [fd for fd in range(256) if os.path.lexists(f"/proc/self/fd/{fd}")],
    "environment": dict(os.environ),
}
print(json.dumps(report), flush=True)
