"""The receiver's side of every context: grants, duplicates and ACKs (spec/reliability.md)."""

from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass, field

from host import MS, PATHS, Address, Host
from wire import Packet, Range, Status, Type

WINDOW = 1024
MAX_CONTEXTS = 256
REPEATED_VERDICTS = 8  # Each ACK repeats this many, which hides the loss of earlier ACKs.

Key = tuple[Address, int]  # A peer with a token, or with a nonce.


@dataclass
class Context:
    peer: Address
    nonce: int
    token: int
    first_psn: int
    floor: int
    last_used: int = 0
    verdicts: dict[int, Status] = field(default_factory=dict)  # By PSN, from the floor up.
    recent: deque[int] = field(default_factory=lambda: deque(maxlen=REPEATED_VERDICTS))

    def raise_floor(self, floor: int) -> None:
        # However far the floor jumps, there are no verdicts beyond the window.
        for psn in range(self.floor, min(floor, self.floor + WINDOW)):
            self.verdicts.pop(psn, None)
        self.floor = max(self.floor, floor)  # SRD-RCV-1

    def recent_ranges(self) -> tuple[Range, ...]:
        """A range grows only by the next PSN with the same verdict (SRD-ACK-3, SRD-ACK-4)."""
        ranges: list[Range] = []
        for psn in sorted({psn for psn in self.recent if psn >= self.floor}):
            offset, verdict = psn - self.floor, self.verdicts[psn]
            if ranges and ranges[-1].last == offset - 1 and ranges[-1].verdict == verdict:
                ranges[-1] = Range(ranges[-1].first, offset, verdict)
            else:
                ranges.append(Range(offset, offset, verdict))
        return tuple(ranges)


class Receiver:
    """Answers every packet at once, so `ack_delay` and `hold_ns` are 0."""

    def __init__(self, host: Host, deliver: Callable[[Address, Packet], Status]) -> None:
        self._host = host
        self._deliver = deliver
        self._by_token: OrderedDict[Key, Context] = OrderedDict()  # Least recently used first.
        self._by_nonce: dict[Key, Context] = {}
        self._half_open: dict[Key, Context] = {}  # By token, oldest first.

    def on_open(self, peer: Address, packet: Packet) -> None:
        self._expire()
        context = self._by_nonce.get((peer, packet.nonce))  # SRD-CTX-10
        context = context or self._create(peer, packet.nonce)
        if not context:
            return
        self._touch(context)
        self._reply(peer, packet, Packet(  # SRD-CTX-9
            Type.GRANT, token=context.token, nonce=packet.nonce, window=WINDOW,
            idle_ms=self._host.timers.idle // MS, psn=context.first_psn,
            max_packet=self._host.max_packet))

    def on_data(self, peer: Address, packet: Packet) -> None:
        """Steps 3 to 7 of the receive checks. `deliver` does the rest."""
        self._expire()
        context = self._by_token.get((peer, packet.token))
        if not context:
            self._reply(peer, packet, Packet(Type.RESET, token=packet.token))  # SRD-CTX-14
            return
        self._half_open.pop((peer, packet.token), None)
        psn = packet.psn
        context.raise_floor(psn - packet.lag)
        if not context.floor <= psn < context.floor + WINDOW:  # SRD-RCV-2
            return
        self._touch(context)
        if packet.type == Type.READ:  # The GRANT offers no RDMA.
            self._reply(peer, packet, Packet(Type.RESPONSE, token=context.token, psn=psn,
                                             verdict=Status.MISMATCH))
            return
        if psn not in context.verdicts:  # SRD-RCV-3, SRD-ACK-2
            is_send = packet.type == Type.SEND
            context.verdicts[psn] = self._deliver(peer, packet) if is_send else Status.MISMATCH
        context.recent.append(psn)
        self._reply(peer, packet, Packet(  # SRD-ACK-1
            Type.ACK, token=context.token, psn=psn, verdict=context.verdicts[psn],
            floor=context.floor, ranges=context.recent_ranges()))

    def _reply(self, peer: Address, trigger: Packet, reply: Packet) -> None:
        reply.path, reply.attempt = trigger.path, trigger.attempt  # SRD-ACK-5
        # Following the trigger's path lets the sender step off a dead return route. But `path` is
        # only a label, which need not change in a retransmission, and the port must (SRD-PATH-5).
        path = self._host.random.randrange(PATHS) if trigger.attempt else trigger.path
        self._host.transmit(reply, peer, path)

    def _create(self, peer: Address, nonce: int) -> Context | None:
        if len(self._by_token) >= MAX_CONTEXTS:
            if not self._half_open:  # SRD-CTX-12
                return None
            self._drop(next(iter(self._half_open.values())))
        token = self._host.random.randrange(1, 2**64)  # SRD-CTX-11
        psn = self._host.random.getrandbits(62)
        context = Context(peer, nonce, token, first_psn=psn, floor=psn)
        self._by_token[peer, token] = self._half_open[peer, token] = context
        self._by_nonce[peer, nonce] = context
        return context

    def _touch(self, context: Context) -> None:
        context.last_used = self._host.clock.now
        self._by_token.move_to_end((context.peer, context.token))

    def _expire(self) -> None:
        """Only a packet can find a context gone, so expiry needs no alarm (SRD-CTX-13)."""
        while self._by_token:
            oldest = next(iter(self._by_token.values()))
            if self._host.clock.now - oldest.last_used <= self._host.timers.idle:
                return
            self._drop(oldest)

    def _drop(self, context: Context) -> None:
        del self._by_token[context.peer, context.token]
        del self._by_nonce[context.peer, context.nonce]
        self._half_open.pop((context.peer, context.token), None)
