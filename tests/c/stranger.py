"""Connects to the socket of a rank that the test started, and expects to be dropped."""

import os
import socket
import sys

NOBODY = 65534


def expect_dropped(greeting):
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as stranger:
        stranger.settimeout(10)
        stranger.connect("\0" + sys.argv[1].removeprefix("@"))
        if greeting:
            stranger.send(greeting)
        assert stranger.recv(100) == b""


expect_dropped(b'{"Topic": "hello", "Body": {"Version": 1, "Secret": "a guess"}}')
if os.geteuid() == 0:  # only root can be another user, who is dropped before saying a word
    os.setuid(NOBODY)
    expect_dropped(None)
print("dropped")
