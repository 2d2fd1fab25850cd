"""A stand-in for TiDB. It follows the order of shutdown in TiDB's source, and speaks no SQL.

Port 4000 echoes. /status on port 10080 reports the clients of port 4000. At the first stop signal
/status answers 500 for WAIT seconds; then both ports close, and it exits once the clients are gone
and its standard input has ended.
"""

import contextlib
import json
import signal
import socket
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STOP_SIGNALS = {signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP}
clients = set()
stopping = threading.Event()


class Status(BaseHTTPRequestHandler):
    def do_GET(self):
        status = {"connections": len(clients), "version": "stand-in", "git_hash": "0" * 40}
        self.send_response(500 if stopping.is_set() else 200 if self.path == "/status" else 404)
        self.end_headers()
        if not stopping.is_set():
            self.wfile.write(json.dumps(status).encode())

    def log_message(self, *_):
        pass


def accept(listener):
    with contextlib.suppress(OSError):
        while True:
            client = listener.accept()[0]
            clients.add(client)
            threading.Thread(target=echo, args=(client,), daemon=True).start()


def echo(client):
    with client, contextlib.suppress(OSError):
        while data := client.recv(4096):
            client.sendall(data)
    clients.remove(client)


def main(wait):
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    sql = socket.create_server(("127.0.0.1", 4000))
    status = ThreadingHTTPServer(("127.0.0.1", 10080), Status)
    threading.Thread(target=accept, args=(sql,), daemon=True).start()
    threading.Thread(target=status.serve_forever, args=(0.02,), daemon=True).start()
    print("tidb ready", flush=True)

    first = signal.sigwait(STOP_SIGNALS)
    stopping.set()
    print("tidb got", first.name.removeprefix("SIG"), flush=True)
    time.sleep(wait)
    sql.shutdown(socket.SHUT_RDWR)
    sql.close()
    status.shutdown()
    status.server_close()
    print("tidb closed its ports", flush=True)
    while clients:
        time.sleep(0.02)
    # Outliving the clients lets a test tell a count of zero from the backend's exit.
    sys.stdin.read()


main(wait=float(sys.argv[1]))
