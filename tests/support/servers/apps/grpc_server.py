"""grpc_server.py PORT: serves the routes of work.py, and finishes its calls when it gets TERM."""

import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
from work import perform, stream

method = grpc.unary_unary_rpc_method_handler(lambda route, _: perform(route.decode()))
streamer = grpc.unary_stream_rpc_method_handler(lambda route, _: stream(route.decode()))
service = grpc.method_handlers_generic_handler("Test", {"Work": method, "Stream": streamer})
server = grpc.server(ThreadPoolExecutor(64), [service])
server.add_insecure_port(f"127.0.0.1:{sys.argv[1]}")
signal.signal(signal.SIGTERM, lambda *_: server.stop(grace=30))
server.start()
server.wait_for_termination()
