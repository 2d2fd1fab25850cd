"""A process named `headless` whose main thread exits, while another thread reports each TERM."""

import ctypes
import signal
import threading

PR_SET_NAME = 15


def report():
    while signal.sigwait({signal.SIGTERM}):
        print("got TERM", flush=True)


libc = ctypes.CDLL(None)
libc.prctl(PR_SET_NAME, b"headless", 0, 0, 0)
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
threading.Thread(target=report).start()
print("ready", flush=True)
libc.pthread_exit(None)
