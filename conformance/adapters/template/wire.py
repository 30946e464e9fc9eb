"""Packets to bytes and back (spec/packets.md).

Every type is here, RDMA and UD included: a device that offers neither must still tell a valid
WRITE, which it rejects, from a malformed one, which it drops.
"""

from dataclasses import dataclass
from enum import IntEnum
from struct import Struct
from typing import NamedTuple

VERSION = 1
MAX_BODY = 8928
MAX_RANGES = 64
MIN_MAX_PACKET = 1232
CRC_SIZE = 4
IMMEDIATE = 0x01
UNSOLICITED = 0x02


class Type(IntEnum):
    OPEN = 1
    GRANT = 2
    RESET = 3
    ACK = 4
    SEND = 5
    WRITE = 6
    READ = 7
    RESPONSE = 8
    UD = 9


class Status(IntEnum):
    """A completion's status. A verdict has the number of the status that it leads to."""

    SUCCESS = 0
    FLUSHED = 1
    INVALID_AH = 4
    TOO_LONG = 6
    BAD_RKEY = 7
    RESET = 8
    BAD_QP = 9
    RNR = 10
    TOO_SHORT = 11
    BAD_RESPONSE = 12
    UNRESPONSIVE = 13
    NO_AH = 14
    UNREACHABLE = 15
    MISMATCH = 18


ACCEPTED = Status.SUCCESS
VERDICTS = {ACCEPTED, Status.BAD_RKEY, Status.BAD_QP, Status.RNR, Status.TOO_SHORT, Status.NO_AH,
            Status.MISMATCH}

COMMON = Struct(">BBHBBHQ")
RANGE = Struct(">HHB3x")
# Each type's own fields. Pad bytes are sent as zero and never read (SRD-PKT-2, SRD-EXT-1).
LAYOUT = {
    Type.OPEN: Struct(">QBB22x"),
    Type.GRANT: Struct(">QBBHIQIHH"),
    Type.RESET: Struct(">"),
    Type.ACK: Struct(">QBBBxIQ"),
    Type.SEND: Struct(">QBBHHHII"),
    Type.WRITE: Struct(">QBBHHHIIQII"),
    Type.READ: Struct(">QBBHHHIIQII"),
    Type.RESPONSE: Struct(">QBBBxI"),
    Type.UD: Struct(">HHII"),
}
HLEN = {kind: COMMON.size + layout.size for kind, layout in LAYOUT.items()}
SEND_OVERHEAD = HLEN[Type.SEND] + CRC_SIZE


class Range(NamedTuple):
    first: int
    last: int
    verdict: int


@dataclass(slots=True)
class Packet:
    """A packet of any type. The fields that its type lacks or reserves keep their defaults."""

    type: Type
    service_port: int = 0
    token: int = 0
    flags: int = 0
    nonce: int = 0
    path: int = 0
    attempt: int = 0
    window: int = 0
    idle_ms: int = 0
    psn: int = 0
    capabilities: int = 0
    max_packet: int = 0
    ack_delay_us: int = 0
    lag: int = 0
    dest_qp: int = 0
    src_qp: int = 0
    qkey: int = 0
    immediate: int = 0
    address: int = 0
    rkey: int = 0
    extent: int = 0
    verdict: int = 0
    hold_ns: int = 0
    floor: int = 0
    ranges: tuple[Range, ...] = ()
    body: bytes = b""


_OPEN = "nonce path attempt"
_DATA = "psn path attempt lag dest_qp src_qp qkey immediate"
# The Packet members that LAYOUT holds, in order.
FIELDS: dict[Type, list[str]] = {
    Type.OPEN: _OPEN.split(),
    Type.GRANT: f"{_OPEN} window idle_ms psn capabilities max_packet ack_delay_us".split(),
    Type.RESET: [],
    Type.ACK: "psn path attempt verdict hold_ns floor".split(),
    Type.SEND: _DATA.split(),
    Type.WRITE: f"{_DATA} address rkey extent".split(),
    Type.READ: f"{_DATA} address rkey extent".split(),
    Type.RESPONSE: "psn path attempt verdict hold_ns".split(),
    Type.UD: "dest_qp src_qp qkey immediate".split(),
}


class Malformed(Exception):
    """The datagram is not a packet. The argument is the cause, as the specification names it."""


def _crc_of_byte(crc: int) -> int:
    for _ in range(8):
        crc = (crc >> 1) ^ (0x82F63B78 if crc & 1 else 0)
    return crc


_CRC_TABLE = [_crc_of_byte(byte) for byte in range(256)]


def crc32c(data: bytes) -> bytes:
    crc, table = 0xFFFFFFFF, _CRC_TABLE
    for byte in data:
        crc = table[(crc ^ byte) & 0xFF] ^ (crc >> 8)
    return (crc ^ 0xFFFFFFFF).to_bytes(CRC_SIZE, "big")


def encode(p: Packet) -> bytes:
    body = b"".join(RANGE.pack(*r) for r in p.ranges) if p.type == Type.ACK else p.body
    hlen = HLEN[p.type]
    length = hlen + len(body) + CRC_SIZE
    data = (COMMON.pack(VERSION, p.type, length, p.flags, hlen, p.service_port, p.token)
            + LAYOUT[p.type].pack(*(getattr(p, name) for name in FIELDS[p.type]))
            + body)
    return data + crc32c(data)


def decode(data: bytes) -> Packet:
    """Parse a datagram, or raise Malformed with the first cause that holds."""
    _require(len(data) >= COMMON.size + CRC_SIZE, "short")
    version, kind, length, flags, hlen, service_port, token = COMMON.unpack_from(data)
    _require(version == VERSION, "version")
    _require(length == len(data), "length")
    _require(crc32c(data[:-CRC_SIZE]) == data[-CRC_SIZE:], "crc")
    _require(kind in LAYOUT, "type")  # SRD-EXT-3
    _require(HLEN[kind] <= hlen <= length - CRC_SIZE, "hlen")

    fields = dict(zip(FIELDS[kind], LAYOUT[kind].unpack_from(data, COMMON.size)))
    body = data[hlen:-CRC_SIZE]  # SRD-EXT-2
    p = Packet(Type(kind), service_port, token, flags, body=body, **fields)
    _clear_reserved(p)
    _require(_body_allowed(p), "body")
    _require(_fields_in_bounds(p), "field")
    if p.type == Type.ACK:
        p.ranges, p.body = tuple(map(Range._make, RANGE.iter_unpack(body))), b""
        _require(_ranges_agree(p), "range")
    return p


def _require(condition: bool, cause: str) -> None:
    if not condition:
        raise Malformed(cause)


def _clear_reserved(p: Packet) -> None:
    """Zero what is reserved only in some packets, so that nothing can act on it (SRD-EXT-1)."""
    if p.type in (Type.OPEN, Type.UD):
        p.token = 0
    if p.flags & IMMEDIATE and p.type in (Type.SEND, Type.WRITE, Type.UD):
        p.flags &= IMMEDIATE | UNSOLICITED if p.type == Type.WRITE else IMMEDIATE
    else:
        p.flags = p.immediate = 0
        if p.type == Type.WRITE:
            p.extent = 0


def _body_allowed(p: Packet) -> bool:
    size = len(p.body)
    if p.type == Type.ACK:
        return size % RANGE.size == 0 and size <= MAX_RANGES * RANGE.size
    if p.type == Type.RESPONSE and p.verdict != ACCEPTED:
        return size == 0
    return size <= (MAX_BODY if p.type in (Type.SEND, Type.WRITE, Type.RESPONSE, Type.UD) else 0)


def _fields_in_bounds(p: Packet) -> bool:
    if p.service_port == 0 or (p.token == 0 and p.type not in (Type.OPEN, Type.UD)):
        return False
    if p.type == Type.GRANT:
        return (1 <= p.window <= 32768 and 200 <= p.idle_ms <= 3_600_000 and p.psn < 2**62
                and p.max_packet >= MIN_MAX_PACKET)
    if p.type == Type.READ and p.extent > MAX_BODY:
        return False
    if p.type == Type.WRITE and p.flags & IMMEDIATE and not len(p.body) <= p.extent <= 2**30:
        return False
    return p.lag <= p.psn < 2**63 and p.floor < 2**63


def _ranges_agree(p: Packet) -> bool:
    previous = -1
    for first, last, verdict in p.ranges:
        if not previous < first <= last:
            return False
        if first <= p.psn - p.floor <= last and verdict != p.verdict:
            return False
        previous = last
    return True
