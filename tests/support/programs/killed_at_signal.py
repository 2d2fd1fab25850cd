"""killed_at_signal.py COMMAND...: runs COMMAND, which the kernel kills as it tries to send TERM."""

import os
import resource
import signal
import sys

import seccomp

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
rules = seccomp.SyscallFilter(seccomp.ALLOW)
for call in ("kill", "pidfd_send_signal"):
    rules.add_rule(seccomp.KILL_PROCESS, call, seccomp.Arg(1, seccomp.EQ, signal.SIGTERM))
rules.load()
os.execvp(sys.argv[1], sys.argv[1:])
