"""Runs a command that may not open netlink sockets, as in a sandbox that has none."""

import errno
import os
import socket
import sys

import seccomp

rules = seccomp.SyscallFilter(seccomp.ALLOW)
netlink = seccomp.Arg(0, seccomp.EQ, socket.AF_NETLINK)
rules.add_rule(seccomp.ERRNO(errno.EAFNOSUPPORT), "socket", netlink)
rules.load()
os.execvp(sys.argv[1], sys.argv[1:])
