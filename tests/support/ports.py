"""Loopback ports that no other test will use."""

import random
import socket

# Below the ephemeral range, so that no outbound connection takes a port before its server binds.
_CANDIDATES = range(15000, 32000)
_claims: list[socket.socket] = []


def free_port() -> int:
    """A port that is free on IPv4 and IPv6, and claimed against other test processes."""
    while True:
        port = random.choice(_CANDIDATES)
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0ebbtide-tests-port-{port}")
            with socket.socket(socket.AF_INET6 if has_ipv6() else socket.AF_INET) as probe:
                probe.bind(("", port))
        except OSError:
            claim.close()
            continue
        _claims.append(claim)
        if len(_claims) > 200:  # long since released by their tests
            _claims.pop(0).close()
        return port


def has_ipv6() -> bool:
    try:
        with socket.socket(socket.AF_INET6) as probe:
            probe.bind(("::1", 0))
    except OSError:
        return False
    return True
