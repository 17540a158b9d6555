"""One broken TLS connection leaves the others alone. That is in doubt with OpenSSL 3.6: see scripts/check_python.py."""

import socket
import ssl
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from distrec.pipeline import tls


def connected(keys, opened):
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as other_side:
        near = socket.create_connection(server.getsockname())
        accept = keys.get_listen_args("scheduler")["ssl_context"].wrap_socket
        far = other_side.submit(accept, server.accept()[0], server_side=True)
        near = keys.get_connection_args("client")["ssl_context"].wrap_socket(near)
        return opened.enter_context(near), opened.enter_context(far.result())


def test_a_peer_that_dies_does_not_break_the_connection_to_another():
    with tls.independent_connections(), tls.temporary_keys() as keys, ExitStack() as opened:
        (healthy, friend), (doomed, peer) = connected(keys, opened), connected(keys, opened)
        friend.send(b"1")
        assert healthy.recv(1) == b"1"  # this ends the handshake, which would empty the queue of errors
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))  # resets, as a kill does
        peer.close()
        healthy.setblocking(False)
        for _ in ("reset", "broken pipe"):
            with pytest.raises(OSError):
                doomed.sendall(bytes(1 << 24))
            with pytest.raises(ssl.SSLWantReadError):
                healthy.recv(1)
