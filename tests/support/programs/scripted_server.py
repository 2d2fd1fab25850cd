"""A stand-in server on PORT with no signal handler. A request is a line of pauses in seconds.

After each pause it sends one dot, so `0` is a quick answer, `2` a slow one, and `0 1 1` a stream.
"""

import contextlib
import socketserver
import sys
import time


class Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            for line in self.rfile:
                for pause in line.split():
                    time.sleep(float(pause))
                    self.wfile.write(b".")


server = socketserver.ThreadingTCPServer(("127.0.0.1", int(sys.argv[1])), Handler)
print("server ready", flush=True)
server.serve_forever()
