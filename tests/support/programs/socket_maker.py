"""Holds a network namespace open, and hands out TCP sockets made in it.

Standard input is a unix socket. Each byte read from it is an address family.
"""

import socket

channel = socket.socket(fileno=0)
print("ready", flush=True)
while family := channel.recv(1):
    with socket.socket(family[0]) as made:
        socket.send_fds(channel, [b"."], [made.fileno()])
