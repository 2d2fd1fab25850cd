"""A WSGI application with the two paths that http_clients.py asks for."""

import time


def app(environ, start_response):
    if environ["PATH_INFO"] == "/downloads/file":
        time.sleep(4)
    start_response("200 OK", [("Content-Length", "5")])
    return [b"ok 1\n"]
