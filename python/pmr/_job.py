"""Follows a job of the Go launcher: feeds its task in, shows its output, and collects its replies.

python/bridge/caller.go is the other end of the socket.
"""

from __future__ import annotations

import codecs
import collections
import contextlib
import json
import math
import os
import select
import signal
import socket
import struct
import sys
import time
from typing import Any, NamedTuple

from pmr import _go, _task

_STDOUT, _STDERR, _VERDICT = -1, -2, -3
_CHANNEL = struct.Struct("i")
_MAX_PACKET = _CHANNEL.size + (64 << 10)

# Each flush is a message to a notebook, which drops output that comes in too many.
_FLUSH_SECONDS = 0.05
_LONGEST_POLL_SECONDS = 3600
_NOTHING = memoryview(b"")


class Verdict(NamedTuple):
    """How the launcher saw the job end. The rank is -1 if none is at fault."""

    ranks: int
    status: int
    rank: int
    message: str


class _Output:
    """Writes to sys.stdout or sys.stderr, whatever that is at the time."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")

    def write(self, data: bytes | memoryview, final: bool = False) -> None:
        stream, text = getattr(sys, self._name), self._decoder.decode(data, final)
        if stream is None or not text:
            return
        try:
            stream.write(text)
        except UnicodeEncodeError as error:
            encoding = getattr(stream, "encoding", None) or error.encoding
            stream.write(text.encode(encoding, "backslashreplace").decode(encoding))

    def flush(self) -> None:
        if flush := getattr(getattr(sys, self._name), "flush", None):
            flush()


class Job:
    """One job. Once ``run`` has returned or raised, none of its ranks is left."""

    def __init__(self, task: memoryview) -> None:
        self.replies: dict[int, bytearray] = collections.defaultdict(bytearray)
        self.timed_out = False
        self._verdict = bytearray()
        self._unsent = task
        self._outputs = {_STDOUT: _Output("stdout"), _STDERR: _Output("stderr")}
        self._flush_at = math.inf
        self._over = False

    def run(self, request: dict[str, Any], timeout: float | None) -> Verdict:
        """Start the job and wait for its end, which a timeout or any exception here brings about."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        with contextlib.ExitStack() as stack:
            self._socket, theirs = map(
                stack.enter_context, socket.socketpair(type=socket.SOCK_SEQPACKET)
            )
            stack.callback(self._socket.shutdown, socket.SHUT_RDWR)  # despite a forked child
            # The reading end stays open here, so that a write never raises SIGPIPE.
            stdin, self._feed = os.pipe()
            stack.callback(os.close, stdin)
            stack.callback(os.close, self._feed)
            os.set_blocking(self._feed, False)
            _task.widen(self._feed, self._unsent)
            self._socket.setblocking(False)
            theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 16 * _MAX_PACKET)
            try:
                with theirs, _go.entered():
                    from pmr._bridge import bridge_Start

                    bridge_Start(json.dumps(request), stdin, theirs.fileno())
                self._follow(deadline)
                if not self._over:
                    self.timed_out = True
                    self._end(signal.SIGINT)
            except BaseException:
                theirs.close()  # or a job that never started would never end
                self._give_up()
                raise
        ending = json.loads(self._verdict)
        return Verdict(ending["Ranks"], ending["Status"], ending["Rank"], ending["Message"])

    def _give_up(self) -> None:
        try:
            self._end(signal.SIGINT)
        except BaseException:  # noqa: BLE001, a second interrupt, or output that fails again
            self._outputs.clear()
            self._end(signal.SIGKILL)

    def _end(self, request: signal.Signals) -> None:
        self._unsent = _NOTHING
        with contextlib.suppress(ConnectionError):  # it is over already
            self._socket.send(bytes([request]), socket.MSG_NOSIGNAL)
        self._follow(math.inf)

    def _follow(self, deadline: float) -> None:
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        if self._unsent:
            poller.register(self._feed, select.POLLOUT)
        packet = memoryview(bytearray(_MAX_PACKET))
        while not self._over and (now := time.monotonic()) < deadline:
            if now >= self._flush_at:
                self._flush()
            seconds = min(deadline - now, self._flush_at - now, _LONGEST_POLL_SECONDS)
            for fd, _ in poller.poll(seconds * 1000):
                if fd != self._feed:
                    self._receive(packet)
                    continue
                self._unsent = self._unsent[os.write(fd, self._unsent) :]
                if not self._unsent:
                    poller.unregister(fd)
                    self._unsent = _NOTHING  # an empty slice would keep the task in memory
        if self._over:
            for output in self._outputs.values():
                output.write(b"", final=True)
            self._flush()

    def _receive(self, packet: memoryview) -> None:
        try:
            length = self._socket.recv_into(packet)
        except ConnectionResetError:  # the launcher has left a signal unread, but packets remain
            return
        if length == 0:
            self._over = True
            return
        (channel,), payload = _CHANNEL.unpack_from(packet), packet[_CHANNEL.size : length]
        if channel >= 0:
            self.replies[channel] += payload
        elif channel == _VERDICT:
            self._verdict += payload
        elif output := self._outputs.get(channel):
            output.write(payload)
            self._flush_at = min(self._flush_at, time.monotonic() + _FLUSH_SECONDS)

    def _flush(self) -> None:
        self._flush_at = math.inf
        for output in self._outputs.values():
            output.flush()
