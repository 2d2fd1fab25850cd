"""A child that prints `NAME got SIGNAL` for each signal, and can be a TCP echo server."""

import argparse
import contextlib
import ctypes
import os
import signal
import socket
import subprocess
import threading

PR_SET_DUMPABLE = 4
PR_SET_NAME = 15


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--name", default="child", help="in its output, and as the process name")
    parser.add_argument("--listen", action="append", default=[], metavar="[ADDRESS:]PORT")
    parser.add_argument("--connect", type=int, metavar="PORT", help="hold an outbound connection")
    parser.add_argument("--exit-on", action="append", default=[], metavar="SIGNAL")
    parser.add_argument("--status", type=int, default=0, help="the exit status")
    parser.add_argument("--close-on", metavar="SIGNAL", help="close the listeners")
    parser.add_argument("--listen-on", metavar="SIGNAL", help="open the listeners only then")
    parser.add_argument("--pidfile", help="written at the start, removed at the first signal")
    parser.add_argument("--setuid", type=int, help="drop privileges after binding")
    parser.add_argument("--undumpable", action="store_true", help="deny /proc/PID/fd to others")
    parser.add_argument("--spawn", nargs=argparse.REMAINDER, help="start this command as a child")
    return parser.parse_args()


def name_of(number):
    try:
        return signal.Signals(number).name.removeprefix("SIG")
    except ValueError:
        return str(number)


def listen(address):
    host, _, port = address.rpartition(":")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server(
        (host or "127.0.0.1", int(port)), family=family, backlog=1024, dualstack_ipv6=host == "::"
    )
    threading.Thread(target=accept, args=(listener,), daemon=True).start()
    return listener


def accept(listener):
    with contextlib.suppress(OSError):
        while True:
            threading.Thread(target=echo, args=(listener.accept()[0],), daemon=True).start()


def echo(client):
    with client, contextlib.suppress(OSError):
        while data := client.recv(4096):
            client.sendall(data)


def main():
    options = parse_arguments()
    prctl = ctypes.CDLL(None).prctl

    def say(text):
        os.write(1, f"{options.name} {text}\n".encode())

    if options.spawn:
        subprocess.Popen(options.spawn)
    watched = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, signal.SIGCHLD}
    signal.pthread_sigmask(signal.SIG_BLOCK, watched)
    prctl(PR_SET_NAME, options.name.encode(), 0, 0, 0)
    listeners = [] if options.listen_on else [listen(address) for address in options.listen]
    held = contextlib.ExitStack()
    if options.connect:
        held.enter_context(socket.create_connection(("127.0.0.1", options.connect)))
    if options.pidfile:
        with open(options.pidfile, "w") as pidfile:
            print(os.getpid(), file=pidfile)
    if options.setuid:
        os.setuid(options.setuid)
    if options.undumpable:
        prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
    say(f"ready {os.getpid()}")

    while True:
        name = name_of(signal.sigwait(watched))
        if options.pidfile:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(options.pidfile)
        if name == options.listen_on:
            listeners = [listen(address) for address in options.listen]
        while name == options.close_on and listeners:
            with listeners.pop() as listener:
                listener.shutdown(socket.SHUT_RDWR)  # close alone would not end the blocked accept
        say(f"got {name}")
        if name in options.exit_on:
            os._exit(options.status)


main()
