"""without_calls.py ERRNO CALL,CALL COMMAND...: runs COMMAND with these system calls failing."""

import errno
import os
import sys

import seccomp

error, calls, *command = sys.argv[1:]
rules = seccomp.SyscallFilter(seccomp.ALLOW)
for call in calls.split(","):
    rules.add_rule(seccomp.ERRNO(getattr(errno, error)), call)
rules.load()
os.execvp(command[0], command)
