"""REPLACE THIS FILE to test your own stack, and delete protocol.py. The adapter uses only the
constants below and Stack's constructor, `send` and `close`.

It runs the example protocol on two threads, one for the socket and one for the timer."""
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

import protocol

# What the stack declares to srdlab, which scales its tests by these values.
NAME = "example in Python"
MAX_MESSAGE = protocol.MAX_MESSAGE  # in bytes
MAX_PEERS = 256
IS_IPV4_ONLY = False
HAS_COMPLETIONS = True  # whether it reports the outcome of each message
DEADLINE_MS = protocol.DEADLINE // protocol.MILLISECOND  # it keeps trying for at least this long
IDLE_MS = 2 * DEADLINE_MS  # after this long it has given up, and has said so
RTO_MAX_MS = protocol.MAX_RTO // protocol.MILLISECOND  # the ceiling of its back-off
LATENCY_MS = 5  # how long it may take to act

MAX_DATAGRAM = 65535
NS_PER_US = 1000
US_PER_S = 1_000_000


class Stack:
    def __init__(self, address: tuple[str, int], mtu: int, received: Callable[[bytes], None],
                 completed: Callable[[int, bool], None]) -> None:
        """Starts the stack at that address. `mtu` is the size of the largest IP packet, with its
        headers. Any thread may call `received(data)` and `completed(id, has_arrived)`."""
        ip, port = address
        family = socket.AF_INET6 if ":" in ip else socket.AF_INET
        self._sockets = []  # only the first, which has the service port, receives
        with ExitStack() as opened:
            for path in range(protocol.PATHS):
                self._sockets.append(opened.enter_context(socket.socket(family, socket.SOCK_DGRAM)))
                self._sockets[path].bind((ip, 0 if path else port))
            self._opened = opened.pop_all()
        self._opened_at = time.monotonic_ns()
        host = protocol.Host(self._transmit, received, completed)
        self._protocol = protocol.Protocol(host, port, mtu)
        self._changed = threading.Condition()  # its lock guards the protocol and the next two
        self._wake_at = protocol.NEVER
        self._is_closed = False
        self._threads = [threading.Thread(target=run, daemon=True)
                         for run in (self._receive, self._keep_time)]
        for thread in self._threads:
            thread.start()

    def send(self, peer: tuple[str, int], id: int, data: bytes) -> bool:
        """Returns False if the stack has no room for the message now."""
        with self._changed:
            has_room = self._protocol.send(peer, id, data, self._now())
            self._hasten_timer()
        return has_room

    def close(self) -> None:
        """Stops the stack without telling its peers, and frees its ports."""
        with self._changed:
            self._is_closed = True
            self._changed.notify()
        # Linux wakes the reader, although it reports that the socket is not connected.
        with suppress(OSError):
            self._sockets[0].shutdown(socket.SHUT_RD)
        for thread in self._threads:
            thread.join()
        self._opened.close()

    def _now(self) -> int:
        return (time.monotonic_ns() - self._opened_at) // NS_PER_US

    def _transmit(self, path: int, to: tuple[str, int], datagram: bytes) -> None:
        with suppress(OSError):  # a datagram that the socket refuses is lost like any other
            self._sockets[path].sendto(datagram, to)

    def _hasten_timer(self) -> None:
        if self._protocol.deadline() < self._wake_at:
            self._changed.notify()

    def _receive(self) -> None:
        while not self._is_closed:
            try:
                datagram, source = self._sockets[0].recvfrom(MAX_DATAGRAM)
            except OSError:  # an error of a UDP socket passes
                continue
            with self._changed:
                if not self._is_closed:
                    self._protocol.on_datagram(source[0], datagram, self._now())
                    self._hasten_timer()

    def _keep_time(self) -> None:
        with self._changed:
            while not self._is_closed:
                self._protocol.on_timer(self._now())
                self._wake_at = self._protocol.deadline()
                timeout = (self._wake_at - self._now()) / US_PER_S
                self._changed.wait(None if self._wake_at == protocol.NEVER else timeout)
