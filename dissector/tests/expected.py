# SPDX-License-Identifier: GPL-2.0-or-later
"""What the dissector should show, worked out without it."""

import struct

import stateless
from craft import COUNTED, MARKED, Type, wire

LAYOUT = wire.LAYOUT | stateless.LAYOUT
FIELDS = wire.FIELDS | stateless.FIELDS
HLEN = {kind: wire.COMMON.size + layout.size for kind, layout in LAYOUT.items()}
WIRE_FIELDS = {"version", "type", "length", "flags", "hlen", "service_port", "token", "extensions",
               "ce_count",
               *(name for names in FIELDS.values() for name in names)}
# By the values of srd.malformed.cause.
CAUSES = [None, "short", "version", "length", "crc", "type", "hlen", "body", "field", "range"]
CRC_BAD, CRC_GOOD, CRC_UNVERIFIED = range(3)
MIN_PACKET = 20


def wire_fields(shown):
    """The fields that the dissector shows, in the form of the specification's vectors."""
    fields = {name: shown.number(name) for name in WIRE_FIELDS if name in shown}
    if "flags" in fields:
        fields["flags"] ^= shown.number("flags.reserved")
    if fields.get("extensions") == 0:
        del fields["extensions"]
    return fields


def ranges(shown):
    return list(zip(*(shown.numbers(f"range.{name}") for name in ("first", "last", "verdict"))))


def cause(shown):
    return CAUSES[shown.number("malformed.cause") or 0]


def extension_fields(data, fields):
    """What the extensions add to these fields of version 1, which is all that the codec knows."""
    kind, flags = fields.get("type"), data[4] if len(data) > 4 else 0
    is_counted = kind == Type.ACK and flags & COUNTED and fields.get("hlen", 0) >= 44
    added = {}
    if kind == Type.OPEN and len(data) >= 42 and any(data[40:42]):
        added["extensions"] = int.from_bytes(data[40:42], "big")
    if kind in (Type.ACK, Type.RESPONSE) and "flags" in fields:
        added["flags"] = flags & MARKED | (COUNTED if is_counted else 0)
    if is_counted and len(data) >= 44:
        added["ce_count"] = int.from_bytes(data[40:44], "big")
    if kind == Type.GRANT and is_stateless_handshake(data):
        added |= {name: int.from_bytes(data[at:at + 8], "big")
                  for name, at in (("cookie", 48), ("clock", 56)) if len(data) >= at + 8}
    return added


def is_stateless_handshake(data):
    return (len(data) >= (42 if data[1] == Type.OPEN else 44) and data[1] in (Type.OPEN, Type.GRANT)
            and data[41] & stateless.EXTENSION and data[5] >= stateless.HANDSHAKE_HLEN)


def has_whole_header(data):
    """Whether all the fields that the dissector knows were captured."""
    fields = header_fields(data)
    if fields.get("type") not in HLEN:
        return False
    if is_stateless_handshake(data):
        return len(data) >= stateless.HANDSHAKE_HLEN
    is_counted = extension_fields(data, fields).get("flags", 0) & COUNTED
    return len(data) >= HLEN[fields["type"]] + 4 * bool(is_counted)


def header_fields(data):
    """The fields that lie whole in these bytes, less the reserved ones."""
    kind = data[1] if len(data) > 1 else None
    layout = wire.COMMON.format + (LAYOUT[kind].format[1:] if kind in LAYOUT else "")
    names = "version type length flags hlen service_port token".split() + FIELDS.get(kind, [])
    # A field is whole if it reads the same whatever the missing bytes are.
    low, high = (struct.unpack_from(layout, data + filler * 72) for filler in (b"\0", b"\xff"))
    fields = {name: a for name, a, b in zip(names, low, high) if a == b}

    immediate = fields.get("flags", 0) & 1 and kind in (Type.SEND, Type.WRITE, Type.UD)
    if "flags" in fields:
        fields["flags"] &= (3 if kind == Type.WRITE else 1) if immediate else 0
    reserved = {"token": kind in (Type.OPEN, Type.UD), "immediate": not immediate,
                "extent": kind == Type.WRITE and not immediate}
    return {name: value for name, value in fields.items() if not reserved.get(name)}


def split(data, size):
    """The packets of a datagram of this size, each as its captured bytes and its own size."""
    packets, offset = [], 0
    while size - offset >= MIN_PACKET:
        if len(data) < offset + 4:
            rest = [(data[offset:], size - offset)] if len(data) > offset else []
            return packets + rest
        length = int.from_bytes(data[offset + 2:offset + 4], "big")
        if data[offset] != wire.VERSION or length < MIN_PACKET:
            break
        packets.append((data[offset:offset + length], length))
        offset += length
    return packets if offset == size else [(data, size)]


def check_packet(shown, data, size):
    """Compares every field, given the captured bytes and the size on the wire."""
    assert cause(shown) == cause_of_cut(data, size)
    assert ("cut" in shown) == (len(data) < size)
    if cause(shown):
        return
    if len(data) < size:
        assert shown.number("crc.status") == CRC_UNVERIFIED and "crc" not in shown
    else:
        assert shown.number("crc.status") == CRC_GOOD
        assert shown.number("crc") == int.from_bytes(data[-4:], "big")

    fields = header_fields(data)
    fields |= extension_fields(data, fields)
    assert wire_fields(shown) == fields
    body = data[fields.get("hlen", size):size - 4]
    if fields.get("type") == Type.ACK:
        assert ranges(shown) == whole_ranges(body)
    else:
        assert shown.bytes("body") == body


def cause_of(data):
    try:
        wire.decode(data)
    except wire.Malformed as error:
        is_stateless = error.args[0] == "type" and data[1] in stateless.LAYOUT
        return cause_in_header(data, len(data)) if is_stateless else error.args[0]
    return None


def cause_of_cut(data, size):
    """As cause_of, of a packet that may be cut. Then it is what the captured bytes prove."""
    return cause_of(data) if len(data) == size else cause_in_header(data, size)


def cause_in_header(data, size):
    fields = header_fields(data)
    kind, hlen = fields.pop("type", Type.SEND), fields.pop("hlen", None)
    checks = {"short": size < MIN_PACKET,
              "version": fields.pop("version") != wire.VERSION,
              "length": fields.pop("length", size) != size,
              "type": kind not in LAYOUT,
              "hlen": hlen is not None and not HLEN.get(kind, 0) <= hlen <= size - 4}
    if any(checks.values()) or hlen is None:
        return next((name for name, holds in checks.items() if holds), None)
    if kind in stateless.LAYOUT:
        return stateless.content_cause(kind, fields, size - 4 - hlen)

    # The codec checks the rest, with a harmless value for each field that is missing.
    harmless = {"service_port": 1, "token": 1, "window": 1, "idle_ms": 200,
                "max_packet": wire.MIN_MAX_PACKET, "extent": wire.MAX_BODY}
    packet = wire.Packet(kind, **harmless | fields, body=bytes(size - 4 - hlen))
    if kind == Type.ACK:
        if len(packet.body) not in range(0, 8 * wire.MAX_RANGES + 1, 8):
            return "body"
        packet.ranges = whole_ranges(data[hlen:size - 4])
    return cause_of(wire.encode(packet))


def whole_ranges(body):
    return list(wire.RANGE.iter_unpack(body[:len(body) - len(body) % wire.RANGE.size]))


class Streams:
    """Numbers contexts as docs/wireshark.md says."""

    def __init__(self):
        self.count = 0
        self.by_nonce = {}
        self.by_token = {}

    def start(self):
        self.count += 1
        return self.count - 1

    def of(self, fields, source_ip, destination):
        kind = fields["type"]
        if kind == Type.UD:
            return None
        ends = ((source_ip, fields["service_port"]), destination)
        if kind in (Type.GRANT, Type.RESET, Type.ACK, Type.RESPONSE, stateless.REPLY,
                    stateless.CLOCK):
            ends = ends[::-1]
        token, nonce = (ends, fields.get("token")), (ends, fields.get("nonce"))
        if token in self.by_token:
            return self.by_token[token]
        if "nonce" in fields and nonce not in self.by_nonce:
            self.by_nonce[nonce] = self.start()
        stream = self.by_nonce.get(nonce)
        if kind != Type.OPEN:
            is_free = stream is not None and stream not in self.by_token.values()
            stream = self.by_token[token] = stream if is_free else self.start()
        return stream
