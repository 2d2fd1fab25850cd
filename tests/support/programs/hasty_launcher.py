"""hasty_launcher.py COMMAND...: a stand-in for a launcher that ebbtide does not know.

At TERM it forwards the signal. It exits at HUP, without waiting for COMMAND.
"""

import os
import signal
import subprocess
import sys

signal.signal(signal.SIGTERM, lambda *_: child.terminate())
signal.signal(signal.SIGHUP, lambda *_: os._exit(1))
child = subprocess.Popen(sys.argv[1:])
while True:
    signal.pause()
