"""What the transport needs from its surroundings: time, randomness and a way to send."""

import heapq
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import wire

US = 1_000
MS = 1_000_000
PATHS = 64
FIRST_SOURCE_PORT = 49152


class Address(NamedTuple):
    ip: str
    port: int


@dataclass(frozen=True)
class Timers:
    """In nanoseconds (spec/timers.md). This device acts at once, so two of them are always 0."""

    deadline: int = 2000 * MS
    idle: int = 10_000 * MS
    rto_max: int = 100 * MS
    ack_delay: int = 0
    rnr_min: int = 100 * US
    rnr_max: int = 10 * MS
    latency: int = 0

    @property
    def in_bounds(self) -> bool:  # SRD-TIME-1
        return (100 * MS <= self.deadline <= 60_000 * MS
                and 2 * self.deadline <= self.idle <= 3_600_000 * MS
                and MS <= self.rto_max <= self.deadline // 16
                and 10 * US <= self.rnr_min <= self.rnr_max <= 1000 * MS)


class Clock:
    """A stepped clock: time moves only when someone sets `now`."""

    def __init__(self, now: int) -> None:
        self.now = now
        self._heap: list[tuple[int, int]] = []
        self._actions: dict[int, Callable[[], None]] = {}
        self._ids = itertools.count(1)

    def after(self, delay: int, action: Callable[[], None]) -> int:
        """Set an alarm and return its id, which is never 0."""
        alarm = next(self._ids)
        self._actions[alarm] = action
        heapq.heappush(self._heap, (self.now + delay, alarm))
        return alarm

    def cancel(self, alarm: int) -> None:
        self._actions.pop(alarm, None)

    def next_alarm(self) -> int | None:
        while self._heap and self._heap[0][1] not in self._actions:
            heapq.heappop(self._heap)
        return self._heap[0][0] if self._heap else None

    def run_due(self) -> None:
        while (due := self.next_alarm()) is not None and due <= self.now:
            self._actions.pop(heapq.heappop(self._heap)[1])()


@dataclass
class Host:
    address: Address
    mtu: int
    timers: Timers
    clock: Clock
    # Seeded, so that a test can be repeated. On a real network use random.SystemRandom: nonces and
    # tokens are the only protection there is (spec/trust.md).
    random: Random
    send_datagram: Callable[[Address, int, bytes], None]

    @property
    def max_packet(self) -> int:
        """The longest packet that needs no IP fragments (SRD-PKT-4)."""
        ip_and_udp_headers = 48 if ":" in self.address.ip else 28
        return min(self.mtu - ip_and_udp_headers, 0xFFFF)

    def transmit(self, packet: wire.Packet, peer: Address, path: int) -> None:
        packet.service_port = self.address.port  # SRD-PKT-3
        self.send_datagram(peer, FIRST_SOURCE_PORT + path % PATHS, wire.encode(packet))
