"""A stand-in server with many idle connections, listeners, workers or open files."""

import argparse
import os
import resource
import signal
import socket
import struct
import time

IP_BIND_ADDRESS_NO_PORT = 24
FIRST_PORT = 20000
CONNECTIONS_PER_WORKER = 5000


def connect(listener: socket.socket, number: int, source: str) -> list[socket.socket]:
    """Both ends of each connection, which leave no TIME_WAIT behind."""
    ends = []
    for _ in range(number):
        client = socket.socket()
        client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.setsockopt(socket.IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1)
        client.bind((source, 0))
        client.connect(listener.getsockname())
        ends += [client, listener.accept()[0]]
    return ends


def fork_worker(listener: socket.socket, connections: int, source: str) -> None:
    """Returns once the worker has made its connections."""
    read_end, write_end = os.pipe()
    if os.fork() == 0:
        _held = connect(listener, connections, source)
        os.close(write_end)
        signal.pause()
    os.close(write_end)
    os.read(read_end, 1)
    os.close(read_end)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"connections": 1, "listeners": 1, "workers": 0, "descriptors": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    listeners = [
        socket.create_server(("127.0.0.1", FIRST_PORT + i)) for i in range(options.listeners)
    ]
    for worker, made in enumerate(range(0, options.connections, CONNECTIONS_PER_WORKER)):
        share = min(options.connections - made, CONNECTIONS_PER_WORKER)
        fork_worker(listeners[0], share, f"127.0.1.{worker + 1}")
    for _ in range(options.descriptors):
        os.open(os.devnull, os.O_RDONLY)
    for _ in range(options.workers):
        fork_worker(listeners[0], 0, "")

    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    print("server ready", flush=True)
    signal.sigwait([signal.SIGTERM])
    # In one write, since a hook may log to the same stream.
    os.write(1, f"server got TERM at {time.monotonic()}\n".encode())


if __name__ == "__main__":
    main()
