"""grpc_call.py PORT ROUTE: makes one call, and fails if that does."""

import sys

import grpc

options = [("grpc.enable_http_proxy", 0), ("grpc.enable_retries", 0)]
with grpc.insecure_channel(f"127.0.0.1:{sys.argv[1]}", options) as channel:
    try:
        channel.unary_unary("/Test/Work")(sys.argv[2].encode())
    except grpc.RpcError as error:
        sys.exit(error.code().name)
