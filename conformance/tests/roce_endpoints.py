"""A small requester and responder of RoCE's reliable connection, in virtual time, with planted
bugs. They make captures for the tests of audit and of the dissector, and seeds for the fuzzers.
Times are in microseconds."""
import dataclasses
import heapq
import itertools
import math
import random
import struct
import zlib
from typing import Callable

FIRST = {"send": 0, "write": 6, "response": 13}
READ, ACK, ATOMIC_ACK, FETCH_ADD, UD_SEND, CNP = 12, 17, 18, 20, 0x64, 0x81
SEQUENCE_NAK, RNR_NAK, POSITIVE = 0x60, 0x20 | 16, 0x1F
DELAY, TIMEOUT, RNR_WAIT, WINDOW = 20, 2000, 2560, 12
FRAMINGS = ["ipv4", "ipv6", "rocev1", "erf", "erf-grh"]
REQUESTER, RESPONDER = 1, 2


@dataclasses.dataclass
class Packet:
    opcode: int
    psn: int
    headers: bytes = b""
    payload: bytes = b""
    message: tuple = ()  # a request's operation, length and whether the packet is the last
    qp: int = 0
    cause: str = ""  # why the requester sent it again
    ttl: int = 64
    serial: int = 0  # which the network's duplicates share


def split(operation, psn, data, mtu):
    """The opcode, PSN and payload of each packet of a message."""
    parts = [data[at:at + mtu] for at in range(0, len(data), mtu)] or [b""]
    only = FIRST[operation] + (3 if operation == "response" else 4)
    for i, part in enumerate(parts):
        place = 0 if i == 0 else 2 if i == len(parts) - 1 else 1
        yield only if len(parts) == 1 else FIRST[operation] + place, psn + i, part


def reth(address, length):
    return struct.pack(">QII", address, 77, length)


class Requester:
    def __init__(self, run, operations):
        self.run, self.packets = run, {}
        self.oldest = self.next = psn = run.first_psn
        self.posted_at = {}
        for i in range(run.messages):
            self.posted_at[psn] = run.now + run.schedule(i)
            psn = self.post(run.random.choice(operations), psn)
        self.end, self.timer, self.paused_until, self.went_back_to = psn, 0, 0, None
        self.unsent, self.cause = self.oldest, ""

    def post(self, operation, psn):
        run, mtu = self.run, self.run.mtu
        length = run.size or run.random.choice([0, 1, mtu, 2 * mtu, run.random.randrange(4 * mtu)])
        if operation == "atomic":
            self.packets[psn] = Packet(FETCH_ADD, psn, bytes(28), message=(operation, 8, True))
            return psn + 1
        if operation == "read":
            count = max(1, -(-length // mtu))
            for i in range(count):
                offset = 0 if run.bug == "suffix-from-the-start" else i * mtu
                self.packets[psn + i] = Packet(READ, psn + i, reth(offset, length - i * mtu),
                                               message=(operation, length - i * mtu, True))
            return psn + (1 if run.bug == "read-takes-one-psn" else count)
        size = mtu - 4 if run.bug == "short-first" else mtu
        parts = list(split(operation, psn, run.random.randbytes(length), size))
        for opcode, at, part in parts:
            told = length + 4 * (run.bug == "write-length" and len(parts) > 1)
            headers = reth(0, told) if operation == "write" and at == psn else b""
            wrong = run.bug == "first-for-middle" and opcode == 1
            self.packets[at] = Packet(0 if wrong else opcode, at, headers, part,
                                      (operation, length, at == parts[-1][1]))
        return psn + len(parts)

    def pump(self):
        run = self.run
        self.next = max(self.next, self.oldest)
        while run.now >= self.paused_until and self.next < min(self.end, self.oldest + run.window):
            packet = self.packets[self.next]
            if run.now < self.posted_at.get(self.next, 0):
                run.after(self.posted_at[self.next] - run.now, self.resume)
                break
            if run.bug != "skips-a-psn" or self.next != run.first_psn + 5 or self.went_back_to:
                cause = self.cause if self.next < self.unsent else ""
                run.send(REQUESTER, dataclasses.replace(packet, cause=cause))
            if run.bug == "changes-a-retransmission":
                packet.payload = packet.payload[::-1]
            self.next += run.psns_of(packet)
            self.unsent = max(self.unsent, self.next)
        self.timer += 1
        if self.oldest < min(self.end, self.unsent) or run.now < self.paused_until:
            wait = TIMEOUT + max(0, self.paused_until - run.now)
            run.after(wait, lambda timer=self.timer: timer == self.timer
                      and self.go_back("timeout"))

    def resume(self):
        if self.run.now >= self.posted_at.get(self.next, self.run.now + 1):
            self.pump()

    def go_back(self, cause):
        self.went_back_to = self.oldest
        self.cause = cause if self.run.now >= self.paused_until else self.cause
        if self.run.bug == "resends-one-packet" and self.next > self.oldest:
            self.run.send(REQUESTER, self.packets[self.oldest])
        else:
            self.next = self.oldest
        self.pump()

    def take(self, packet):
        syndrome = packet.headers[0] if packet.opcode == ACK else POSITIVE
        if packet.opcode == CNP or packet.psn < self.oldest:
            return
        covered = packet.psn + (packet.opcode == ACK and syndrome == POSITIVE)
        while self.oldest < min(covered, self.end) and self.packets[self.oldest].opcode < READ:
            self.oldest += 1
        if packet.opcode != ACK and self.oldest == packet.psn:
            self.oldest += 1
        elif syndrome == RNR_NAK:
            wait = RNR_WAIT // 4 if self.run.bug == "cuts-the-rnr-wait" else RNR_WAIT
            self.paused_until, self.next, self.cause = self.run.now + wait, self.oldest, "RNR NAK"
            self.run.after(wait, self.pump)
        elif (syndrome == SEQUENCE_NAK or self.oldest < covered) \
                and self.went_back_to != self.oldest:
            self.go_back("sequence NAK" if syndrome == SEQUENCE_NAK else "implied NAK")
        self.pump()


class Responder:
    def __init__(self, run):
        self.run, self.expected, self.has_refused = run, run.first_psn, False
        self.msn, self.last_acknowledged, self.values = 2**24 - 9, run.first_psn - 1, {}

    def answer(self, opcode, psn, syndrome=POSITIVE, value=b"", payload=b""):
        aeth = bytes([syndrome]) + (self.msn % 2**24).to_bytes(3, "big")
        has_aeth = opcode != 14 or self.run.bug == "aeth-in-a-middle"
        padding = bytes(4 * (self.run.bug == "long-ack" and opcode == ACK))
        self.run.send(RESPONDER, Packet(opcode, psn, aeth * has_aeth + value, payload + padding))

    def serve(self, packet, is_duplicate):
        run, (operation, length, is_last) = self.run, packet.message
        if operation == "read":
            length -= run.bug == "short-read" and length % run.mtu > 1
            for opcode, psn, part in split("response", packet.psn, bytes(length), run.mtu):
                self.answer(opcode, psn, payload=part)
        elif operation == "atomic":
            if packet.psn not in self.values or run.bug == "atomic-done-again":
                self.values[packet.psn] = run.random.randbytes(8)
            self.answer(ATOMIC_ACK, packet.psn, value=self.values[packet.psn])
        elif is_duplicate:
            latest = self.expected - 1
            self.answer(ACK, latest if run.bug == "ack-of-a-read" else self.last_acknowledged)
        else:
            self.last_acknowledged = packet.psn
            if is_last or packet.psn % 4 == 0:
                self.answer(ACK, packet.psn)

    def take(self, packet):
        run, (operation, _, is_last) = self.run, packet.message
        if packet.psn < self.expected:
            self.msn += is_last and run.bug == "msn-counts-duplicates"
            self.serve(packet, True)
        elif packet.psn > self.expected and run.bug != "acknowledges-past-a-hole":
            if not self.has_refused or run.bug == "naks-every-packet":
                self.answer(ACK, self.expected, SEQUENCE_NAK)
            self.has_refused = True
        elif packet.opcode in (0, 4) and run.random.random() < run.not_ready:
            self.has_refused = True
            self.answer(ACK, packet.psn, RNR_NAK)
        else:
            self.expected, self.has_refused = packet.psn + run.psns_of(packet), False
            self.msn += is_last and (run.bug != "msn-omits-writes" or operation != "write")
            self.serve(packet, False)
            if run.random.random() < run.marks:
                run.send(RESPONDER, Packet(CNP, 0, bytes(16)))


@dataclasses.dataclass
class Link:
    """A queue before a wire, in each direction. It keeps the packets in order."""
    delay: int
    rate: Callable[[int], float]  # from the time to bytes a microsecond
    jitter: int = 0
    depth: float = math.inf  # the longest wait in the queue
    free_at: dict = dataclasses.field(default_factory=dict)
    arrival: dict = dataclasses.field(default_factory=dict)

    def carry(self, run, sender, packet):
        """The packet's delay, or None if the queue is full."""
        start = max(run.now, self.free_at.get(sender, 0))
        if start - run.now > self.depth:
            return None
        self.free_at[sender] = start + (len(packet.payload) + 60) / self.rate(start)
        due = round(self.free_at[sender]) + self.delay + run.random.randint(0, self.jitter)
        self.arrival[sender] = max(due, self.arrival.get(sender, 0))
        return self.arrival[sender] - run.now


class Run:
    """One connection. `seen` has what a capture at each end shows: time, sender and packet."""

    def __init__(self, seed, bug=None, loss=0, duplicate=0, reorder=0, not_ready=0, marks=0,
                 operations=("send", "write", "read", "atomic"), first_psn=None, qp=17, start=0,
                 mtu=None, messages=40, size=None, window=WINDOW, schedule=lambda message: 0,
                 link=None):
        """`schedule` gives the time at which each message is posted."""
        self.size, self.window, self.schedule, self.link = size, window, schedule, link
        self.random = random.Random(seed)
        self.bug, self.loss, self.duplicate, self.reorder = bug, loss, duplicate, reorder
        self.not_ready, self.marks, self.qp, self.messages = not_ready, marks, qp, messages
        self.mtu = mtu or self.random.choice([256, 512, 1024, 2048, 4096])
        self.first_psn = first_psn or self.random.choice([2**24 - 30, self.random.getrandbits(24)])
        self.now, self.events, self.order, self.lost = start, [], itertools.count(), 0
        self.seen = {REQUESTER: [], RESPONDER: []}
        self.ends = {REQUESTER: Requester(self, operations), RESPONDER: Responder(self)}
        self.ends[REQUESTER].pump()
        while self.events and len(self.seen[REQUESTER]) < 75 * messages:
            self.now, _, action = heapq.heappop(self.events)
            action()

    def psns_of(self, request):
        is_long = request.opcode == READ and self.bug != "read-takes-one-psn"
        return max(1, -(-request.message[1] // self.mtu)) if is_long else 1

    def after(self, time, action):
        heapq.heappush(self.events, (self.now + time, next(self.order), action))

    def send(self, sender, packet):
        packet = dataclasses.replace(packet, qp=self.qp + 1000 * sender, serial=next(self.order))
        self.seen[sender].append((self.now, sender, packet))
        delay = self.link.carry(self, sender, packet) if self.link else DELAY
        if self.random.random() < self.loss or delay is None:
            self.lost += sender == REQUESTER
            return
        for _ in range(1 + (self.random.random() < self.duplicate)):
            late = self.random.randrange(3 * DELAY) * (self.random.random() < self.reorder)
            self.after(delay + late, lambda: self.arrive(sender, packet))

    def arrive(self, sender, packet):
        self.seen[3 - sender].append((self.now, sender, packet))
        self.ends[3 - sender].take(packet)


def introduction(run, time=0):
    """The connection manager's request and reply for a run's QPs, as entries of `seen`."""
    def message(sender, attribute, body):
        mad = struct.pack(">BBBB12xH6x", 1, 7, 2, 3, attribute) + body
        return time, sender, Packet(UD_SEND, 0, struct.pack(">II", 0x80010000, 1),
                                    mad.ljust(256, b"\0"), qp=1)

    own = {end: run.qp + 1000 * (3 - end) << 8 for end in (REQUESTER, RESPONDER)}
    return [message(REQUESTER, 0x10, struct.pack(">I28xI", run.qp, own[REQUESTER])),
            message(RESPONDER, 0x13, struct.pack(">II4xI", 99, run.qp, own[RESPONDER]))]


def headers_of(framing, sender, size, ttl):
    """The link's header, the headers that the ICRC covers, and those with its mask applied."""
    gids = b"".join(b"\xfe\x80" + bytes(13) + bytes([end]) for end in (sender, 3 - sender))
    udp = struct.pack(">HHH", 50000, 4791, size + 8)
    if framing == "ipv4":
        def ip(variant, ttl):
            return struct.pack(">BBHHHBBBB4B4B", 0x45, variant, size + 28, 0, 0, ttl, 17,
                               variant, variant, 192, 0, 2, sender, 192, 0, 2, 3 - sender)
        return bytes(12) + b"\x08\x00", ip(2, ttl) + udp + bytes(2), \
            b"\xff" * 8 + ip(255, 255) + udp + b"\xff\xff"
    route = struct.pack(">HB", *((size + 8, 17) if framing == "ipv6" else (size, 0x1B)))
    grh, masked = b"\x60\x21\2\3" + route + b"\x40" + gids, \
        b"\xff" * 8 + b"\x6f\xff\xff\xff" + route + b"\xff" + gids
    if framing == "ipv6":
        return bytes(12) + b"\x86\xdd", grh + udp + bytes(2), masked + udp + b"\xff\xff"
    if framing == "rocev1":
        return bytes(12) + b"\x89\x15", grh, masked
    is_global = framing == "erf-grh"
    length = size + 8 + 40 * is_global
    lrh = struct.pack(">BBHHH", 0x10, 2 + is_global, 3 - sender, length // 4, sender)
    erf = bytes(8) + struct.pack(">BBHHH", 21, 4, 16 + length, 0, length)
    return (erf + lrh, grh, masked) if is_global else (erf, lrh, b"\xf0" + lrh[1:])


def frame_of(framing, sender, packet, bug):
    pad = 0 if bug == "no-pad" else -len(packet.payload) % 4
    bth = struct.pack(">BBHII", packet.opcode, pad << 4 | (bug == "version"), 0xFFFF, packet.qp,
                      packet.psn % 2**24)
    rest = packet.headers + packet.payload
    link, headers, masked = headers_of(framing, sender, len(bth + rest) + pad + 4, packet.ttl)
    icrc = zlib.crc32(masked + bth[:4] + b"\xff" + bth[5:] + rest
                      + bytes(0 if bug == "icrc-without-pad" else pad))
    return link + headers + bth + rest + bytes(pad) + icrc.to_bytes(4, "little")


def capture(seen, framing="ipv4", bug=None, snap=65535):
    """The bytes of a pcap file."""
    link = 197 if framing.startswith("erf") else 1
    parts = [struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, snap, link)]
    for time, sender, packet in seen:
        frame = frame_of(framing, sender, packet, bug)
        if framing.startswith("erf"):  # Wireshark takes the time from this header.
            frame = struct.pack("<Q", -(-(time << 32) // 10**6)) + frame[8:]
        parts += [struct.pack("<4I", *divmod(time, 10**6), len(frame[:snap]), len(frame)),
                  frame[:snap]]
    return b"".join(parts)
