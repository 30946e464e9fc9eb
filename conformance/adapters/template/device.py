"""One SRD endpoint as an application sees it: QPs, AHs and WRs (spec/work-requests.md)."""

import itertools
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import wire
from host import Address, Host
from receiver import Receiver
from sender import Sender
from wire import Packet, Status, Type
from work import Selector, SendWr


class Refused(Exception):
    """A post made no WR, so nothing will complete."""


@dataclass
class Message:
    address: Address
    ah: int | None
    src_qp: int
    data: bytes
    immediate: int | None


@dataclass
class ReceiveWr:
    length: int
    complete: Callable[[Status, Message | None], None]


@dataclass
class QueuePair:
    number: int
    qkey: int
    rnr_retry: int
    in_error: bool = False
    receives: deque[ReceiveWr] = field(default_factory=deque)


class Device:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._qps: dict[int, QueuePair] = {}
        self._ahs: dict[int, Address] = {}
        self._senders: dict[Address, Sender] = {}
        self._receiver = Receiver(host, self._deliver)

    def create_qp(self, qkey: int, rnr_retry: int, number: int | None = None) -> QueuePair:
        if number is None or number in self._qps:
            number = next(n for n in itertools.count(1) if n not in self._qps)
        qp = self._qps[number] = QueuePair(number, qkey, rnr_retry)
        return qp

    def fail_qp(self, qp: QueuePair) -> None:
        qp.in_error = True
        self._flush(lambda wr: wr.src_qp == qp.number)
        while qp.receives:  # SRD-WR-8
            qp.receives.popleft().complete(Status.FLUSHED, None)

    def destroy_qp(self, qp: QueuePair) -> None:
        self.fail_qp(qp)
        del self._qps[qp.number]

    def create_ah(self, ah: int, address: Address) -> None:
        self._ahs[ah] = address

    def destroy_ah(self, ah: int) -> None:
        del self._ahs[ah]
        self._flush(lambda wr: wr.ah == ah)

    def post_send(self, wr: SendWr) -> None:
        if self._qps[wr.src_qp].in_error:
            raise Refused("the QP is in error")
        peer = self._ahs.get(wr.ah)
        if peer is None:
            wr.complete(Status.INVALID_AH)
        elif len(wr.data) > min(wire.MAX_BODY, self._host.max_packet - wire.SEND_OVERHEAD):
            wr.complete(Status.TOO_LONG)  # SRD-WR-9
        else:
            if peer not in self._senders:
                self._senders[peer] = Sender(self._host, peer)
            self._senders[peer].post(wr)

    def post_receive(self, qp: QueuePair, wr: ReceiveWr) -> None:
        if qp.in_error:
            raise Refused("the QP is in error")
        qp.receives.append(wr)

    def on_datagram(self, source_ip: str, data: bytes) -> None:
        """Steps 1 and 2 of the receive checks. With no UD QP, every UD packet is dropped."""
        try:
            packet = wire.decode(data)
        except wire.Malformed:  # SRD-PKT-5
            return
        peer = Address(source_ip, packet.service_port)  # SRD-PKT-7
        if packet.type == Type.OPEN:
            self._receiver.on_open(peer, packet)
        elif packet.type in (Type.SEND, Type.WRITE, Type.READ):
            self._receiver.on_data(peer, packet)
        elif packet.type != Type.UD and peer in self._senders:
            self._senders[peer].on_reply(packet)

    def _deliver(self, peer: Address, packet: Packet) -> Status:
        """Steps 8 to 14 of the receive checks, for a SEND (SRD-RCV-5)."""
        qp = self._qps.get(packet.dest_qp)
        if qp is None or qp.in_error or qp.qkey != packet.qkey:
            return Status.BAD_QP
        if not qp.receives:
            return Status.RNR
        wr = qp.receives.popleft()
        if len(packet.body) > wr.length:
            wr.complete(Status.TOO_LONG, None)  # SRD-RCV-9
            return Status.TOO_SHORT
        ah = next((ah for ah, address in self._ahs.items() if address == peer), None)  # SRD-RCV-8
        immediate = packet.immediate if packet.flags & wire.IMMEDIATE else None
        wr.complete(Status.SUCCESS, Message(peer, ah, packet.src_qp, packet.body, immediate))
        return wire.ACCEPTED

    def _flush(self, selected: Selector) -> None:
        for sender in self._senders.values():
            sender.flush(selected)
