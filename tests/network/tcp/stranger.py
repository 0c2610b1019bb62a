"""Sends bad input to the ports in its arguments, which are a test's own job's.

Then it prints a line, and keeps a crowd of silent connections open until its input ends.
"""

import contextlib
import os
import socket
import struct
import sys

MAGIC, PROOF_BYTES, CROWD = b"\x89pmr", 32, 200


def greeting(version):
    return MAGIC + struct.pack(">I", version) + os.urandom(24)


def answer_to(address, data, hang_up=False):
    """All that the port says before it drops the connection."""
    answer = b""
    with socket.create_connection(address, 5) as conn, contextlib.suppress(ConnectionError):
        with contextlib.suppress(ConnectionError):
            conn.sendall(data)
        if hang_up:
            conn.shutdown(socket.SHUT_WR)
        while part := conn.recv(4096):
            answer += part
    return answer


def pester(address):
    assert answer_to(address, b"GET / HTTP/1.1\r\n\r\n") == b""
    assert answer_to(address, b"\xff" * (8 << 20)) == b""
    (version,) = struct.unpack(">I", answer_to(address, greeting(0)).removeprefix(MAGIC))
    stale = greeting(version) + os.urandom(PROOF_BYTES)
    for rest in b"", b"\xff" * (8 << 20):
        assert answer_to(address, stale + rest)[32:] == bytes(PROOF_BYTES)
    for length in 0, 3, 20, 40:
        assert len(answer_to(address, stale[:length], hang_up=True)) <= 32


addresses = [tuple(argument.split(":")) for argument in sys.argv[1:]]
for address in addresses:
    pester(address)
crowd = [socket.create_connection(address, 5) for address in addresses for _ in range(CROWD)]
print("crowded", flush=True)
sys.stdin.read()
