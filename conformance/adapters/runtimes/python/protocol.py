"""The example protocol: reliable, unordered messages over UDP. It has no sockets and no clock.
Times are in microseconds."""
import secrets
import struct
import zlib
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

PATHS = 16  # source ports, which the network hashes to routes
MAX_MESSAGE = 1 << 20
IP_AND_UDP = 48
WINDOW = 1024  # messages, from the oldest that is unresolved
MIN_CWND = 8  # packets
MAX_CWND = 128
MAX_BACKOFF = 5
MILLISECOND = 1000
DEADLINE = 2000 * MILLISECOND
MAX_RTO = 100 * MILLISECOND
RTO_MARGIN = 5 * MILLISECOND
PATH_REST = 200 * MILLISECOND  # how long a path is avoided after a loss
SESSION_LIFETIME = 60_000 * MILLISECOND  # how long a receiver keeps an unused session
NEVER = 1 << 63

# A reply repeats the header of the DATA that it answers. A GRANT says that the DATA was refused,
# and has to come with this token.
DATA, ACK, GRANT = range(3)
CRC = struct.Struct("!I")
FIELDS = struct.Struct("!BBHQQqQHH")
HEADER_SIZE = CRC.size + FIELDS.size

Address = tuple[str, int]


class Packet(NamedTuple):
    kind: int
    path: int  # which of the sender's sockets the DATA left from
    port: int  # where the sender takes replies
    session: int  # the sender's random number
    token: int  # the receiver's random number, or 0
    sent_at: int
    message: int
    fragment: int
    fragments: int
    payload: bytes

    def encode(self) -> bytes:
        body = FIELDS.pack(*self[:-1]) + self.payload
        return CRC.pack(zlib.crc32(body)) + body


def decode(datagram: bytes) -> Packet | None:
    body = datagram[CRC.size:]
    if len(datagram) < HEADER_SIZE or datagram[:CRC.size] != CRC.pack(zlib.crc32(body)):
        return None
    return Packet._make((*FIELDS.unpack_from(body), body[FIELDS.size:]))


@dataclass
class Host:
    transmit: Callable[[int, Address, bytes], None]
    received: Callable[[bytes], None]
    completed: Callable[[int, bool], None]


@dataclass
class Message:
    id: int
    posted_at: int
    unacknowledged: set[int]


# Packets by their message and fragment, oldest first.
Queue = OrderedDict[tuple[int, int], Packet]


class Sender:
    def __init__(self, host: Host, peer: Address) -> None:
        self.host = host
        self.peer = peer
        self.session = secrets.randbits(64)
        self.token = 0
        self.granted_at = 0
        self.progress_at = 0  # of the oldest message
        self.oldest = 0
        self.next = 0
        self.messages: dict[int, Message] = {}
        self.unsent = Queue()
        self.in_flight = Queue()
        self.lost = Queue()
        self.srtt = 0  # 0 before the first sample
        self.rttvar = 0
        self.backoff = 0
        self.cwnd: float = MIN_CWND
        self.ssthresh: float = MAX_CWND
        self.recovery_at = 0
        self.path = 0
        self.avoid_until = [0] * PATHS

    def send(self, port: int, id: int, pieces: list[bytes], now: int) -> bool:
        if self.next - self.oldest == WINDOW:
            return False
        # The receiver may soon forget the session, so ask for its token again.
        if not self.messages and now - self.progress_at > SESSION_LIFETIME // 2:
            self.token = 0
        self.messages[self.next] = Message(id, now, set(range(len(pieces))))
        for index, piece in enumerate(pieces):
            self.unsent[self.next, index] = Packet(
                DATA, 0, port, self.session, 0, 0, self.next, index, len(pieces), piece)
        self.next += 1
        self._fill_cwnd(now)
        return True

    def on_reply(self, reply: Packet, now: int) -> None:
        if reply.kind == ACK:
            self._on_ack(reply, now)
        elif reply.kind == GRANT:
            self._on_grant(reply, now)
        self._fill_cwnd(now)

    def deadline(self) -> int:
        return min(self._give_up_time(), self._loss_time())

    def on_timer(self, now: int) -> None:
        while self._give_up_time() <= now:
            self._complete(self.oldest, False)
        while self._loss_time() <= now:
            self._on_loss(now)
        self._fill_cwnd(now)

    def _next_path(self, now: int) -> int:
        # If all are to be avoided, this ends on the one after the last that was used.
        for _ in range(PATHS + 1):
            self.path = (self.path + 1) % PATHS
            if self.avoid_until[self.path] <= now:
                break
        return self.path

    def _fill_cwnd(self, now: int) -> None:
        while len(self.in_flight) < int(self.cwnd) and (queue := self.lost or self.unsent):
            key, packet = queue.popitem(last=False)
            packet = packet._replace(path=self._next_path(now), token=self.token, sent_at=now)
            self.in_flight[key] = packet
            self.host.transmit(packet.path, self.peer, packet.encode())

    def _resolve(self, message: int, fragment: int) -> None:
        for queue in self.unsent, self.in_flight, self.lost:
            queue.pop((message, fragment), None)

    def _complete(self, number: int, has_arrived: bool) -> None:
        message = self.messages.pop(number)
        for fragment in message.unacknowledged:
            self._resolve(number, fragment)
        self.host.completed(message.id, has_arrived)
        while self.oldest < self.next and self.oldest not in self.messages:
            self.oldest += 1

    def _measure(self, reply: Packet, now: int) -> None:
        """The estimator is that of RFC 6298."""
        rtt = max(now - reply.sent_at, 1)
        if not self.srtt:
            self.srtt = rtt
            self.rttvar = rtt // 2
        self.rttvar = (3 * self.rttvar + abs(self.srtt - rtt)) // 4
        self.srtt = (7 * self.srtt + rtt) // 8
        self.backoff = 0
        self.avoid_until[reply.path % PATHS] = 0

    def _on_grant(self, grant: Packet, now: int) -> None:
        if grant.token == self.token or grant.sent_at < self.granted_at:
            return
        # A second token means that the receiver has forgotten what it delivered.
        while self.token and self.messages:
            self._complete(self.oldest, False)
        self.lost.update(self.in_flight)
        self.in_flight.clear()
        self.token = grant.token
        self.granted_at = now
        self.progress_at = now
        self._measure(grant, now)

    def _on_ack(self, ack: Packet, now: int) -> None:
        message = self.messages.get(ack.message)
        if not message or ack.fragment not in message.unacknowledged:
            return
        self._measure(ack, now)
        self.cwnd += 1 if self.cwnd < self.ssthresh else 1 / self.cwnd
        self.cwnd = min(self.cwnd, MAX_CWND)
        if ack.message == self.oldest:
            self.progress_at = now
        self._resolve(ack.message, ack.fragment)
        message.unacknowledged.remove(ack.fragment)
        if not message.unacknowledged:
            self._complete(ack.message, True)

    def _on_loss(self, now: int) -> None:
        """The window halves once in a round trip, and collapses if no reply came since the last
        time."""
        key, packet = self.in_flight.popitem(last=False)
        self.lost[key] = packet
        self.avoid_until[packet.path] = now + PATH_REST
        if packet.sent_at < self.recovery_at:
            return
        self.recovery_at = now
        self.ssthresh = max(self.cwnd / 2, MIN_CWND)
        self.cwnd = MIN_CWND if self.backoff else self.ssthresh
        self.backoff = min(self.backoff + 1, MAX_BACKOFF)

    def _loss_time(self) -> int:
        if not self.in_flight:
            return NEVER
        rto = self.srtt + 4 * self.rttvar + RTO_MARGIN if self.srtt else MAX_RTO
        rto = max(rto, min(rto << self.backoff, MAX_RTO))
        return next(iter(self.in_flight.values())).sent_at + rto

    def _give_up_time(self) -> int:
        """The time that a message spends behind others that make progress does not count."""
        if not self.messages:
            return NEVER
        return max(self.messages[self.oldest].posted_at, self.progress_at) + DEADLINE


@dataclass
class Reassembly:
    """The latest message in one slot of the window. It stays after delivery, to detect
    duplicates."""
    message: int
    pieces: dict[int, bytes] | None


class Receiver:
    def __init__(self) -> None:
        self.token = secrets.randbits(64) | 1
        self.used_at = 0
        self.slots: dict[int, Reassembly] = {}

    def reassemble(self, packet: Packet) -> bytes | None:
        """Returns the message that this packet completes."""
        slot = self.slots.get(packet.message % WINDOW)
        if not slot or slot.message < packet.message:
            slot = self.slots[packet.message % WINDOW] = Reassembly(packet.message, {})
        if slot.message != packet.message or slot.pieces is None:
            return None
        slot.pieces[packet.fragment] = packet.payload
        if len(slot.pieces) < packet.fragments:
            return None
        message = b"".join(piece for _, piece in sorted(slot.pieces.items()))
        slot.pieces = None
        return message


class Protocol:
    def __init__(self, host: Host, port: int, mtu: int) -> None:
        self.host = host
        self.port = port
        self.fragment_size = mtu - IP_AND_UDP - HEADER_SIZE
        self.reply_path = 0
        self.senders: dict[Address, Sender] = {}
        self.receivers: dict[int, Receiver] = {}

    def send(self, peer: Address, id: int, data: bytes, now: int) -> bool:
        """Returns False if the window to that peer is full."""
        if peer not in self.senders:
            self.senders[peer] = Sender(self.host, peer)
        step = self.fragment_size
        pieces = [data[start:start + step] for start in range(0, max(len(data), 1), step)]
        return self.senders[peer].send(self.port, id, pieces, now)

    def on_datagram(self, ip: str, datagram: bytes, now: int) -> None:
        packet = decode(datagram)
        if not packet:
            return
        if packet.kind == DATA:
            self._on_data(ip, packet, now)
            return
        for sender in self.senders.values():
            if sender.session == packet.session:
                sender.on_reply(packet, now)

    def deadline(self) -> int:
        """Returns when on_timer is next due, or NEVER."""
        return min((sender.deadline() for sender in self.senders.values()), default=NEVER)

    def on_timer(self, now: int) -> None:
        for sender in self.senders.values():
            sender.on_timer(now)

    def _on_data(self, ip: str, packet: Packet, now: int) -> None:
        """The token keeps out packets that were meant for an earlier life of this receiver."""
        if packet.session not in self.receivers:
            self.receivers = {session: receiver for session, receiver in self.receivers.items()
                              if now - receiver.used_at <= SESSION_LIFETIME}
            self.receivers[packet.session] = Receiver()
        receiver = self.receivers[packet.session]
        receiver.used_at = now
        kind = ACK if packet.token == receiver.token else GRANT
        if kind == ACK and (message := receiver.reassemble(packet)) is not None:
            self.host.received(message)
        reply = packet._replace(kind=kind, token=receiver.token, payload=b"")
        self.host.transmit(self.reply_path, (ip, packet.port), reply.encode())
        self.reply_path = (self.reply_path + 1) % PATHS
