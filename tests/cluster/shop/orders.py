"""A WSGI application whose orders take six seconds, and only then need the PgBouncer beside it."""

import time
from collections.abc import Callable
from contextlib import closing

import psycopg2


def app(environ: dict[str, str], start_response: Callable[..., object]) -> list[bytes]:
    if environ["PATH_INFO"] == "/":
        time.sleep(6)
        with closing(psycopg2.connect("host=127.0.0.1 port=6432 user=app dbname=postgres")) as db:
            db.cursor().execute("SELECT 1")
    start_response("200 OK", [("Content-Type", "text/plain"), ("Content-Length", "5")])
    return [b"ok 1\n"]
