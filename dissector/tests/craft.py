# SPDX-License-Identifier: GPL-2.0-or-later
"""Makes packets and captures, with the Python codec of the adapter template."""

import importlib.util
import ipaddress
import struct
import sys
from dataclasses import dataclass, replace

from shark import ROOT

# Loaded under a name of its own, since other tests load the same file as `wire`.
_spec = importlib.util.spec_from_file_location(
    "wireshark_wire", ROOT / "conformance/adapters/template/wire.py")
wire = sys.modules[_spec.name] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(wire)
Type = wire.Type

PORT = 7373
FIRST_PSN = 5_000_000_000
RNR = 10
BAD_QP = 9
ECN_ECHO = 1
MARKED = 4
COUNTED = 8
LINKTYPE_RAW = 101
UDP = 17


@dataclass(frozen=True)
class Frame:
    payload: bytes
    source: str = "192.0.2.1"
    destination: str = "192.0.2.2"
    source_port: int = 50000
    destination_port: int = PORT
    snap: int | None = None  # Bytes of the payload that are captured.
    us: int | None = None  # By default 100 after the frame before.
    protocol: int = UDP

    def but(self, **changes):
        return replace(self, **changes)

    def ip(self):
        data = self.payload
        if self.protocol == UDP:
            ports = self.source_port, self.destination_port
            data = struct.pack(">4H", *ports, 8 + len(data), 0) + data
        ends = b"".join(ipaddress.ip_address(a).packed for a in (self.source, self.destination))
        if ":" in self.source:
            return struct.pack(">IHBB", 6 << 28, len(data), self.protocol, 64) + ends + data
        return struct.pack(">BxH4xBBxx", 0x45, 20 + len(data), 64, self.protocol) + ends + data


def pcap(frames):
    parts = [struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 1 << 18, LINKTYPE_RAW)]
    now = 0
    for frame in frames:
        now = now + 100 if frame.us is None else frame.us
        data = frame.ip()
        kept = len(data) if frame.snap is None else len(data) - len(frame.payload) + frame.snap
        parts += [struct.pack("<4I", *divmod(now, 10**6), kept, len(data)), data[:kept]]
    return b"".join(parts)


def with_valid_crc(data):
    """The packet with its CRC made right again."""
    return data[:-4] + wire.crc32c(data[:-4])


def patched(data, offset, new):
    return data[:offset] + new + data[offset + len(new):]


def extended(frame, extra):
    """The frame with more bytes at the end of its packet's header."""
    data, hlen = frame.payload, frame.payload[5]
    data = data[:hlen] + extra + data[hlen:]
    data = patched(patched(data, 2, len(data).to_bytes(2, "big")), 5, bytes([hlen + len(extra)]))
    return frame.but(payload=with_valid_crc(data))


def merged(*frames):
    return frames[0].but(payload=b"".join(frame.payload for frame in frames))


@dataclass(frozen=True)
class Flow:
    """Makes the packets of one context. PSNs and floors are counted from FIRST_PSN."""

    token: int = 0x1111
    nonce: int = 0x2222
    sender: str = "192.0.2.1"
    receiver: str = "192.0.2.2"
    sender_port: int = PORT
    receiver_port: int = PORT

    def but(self, **changes):
        return replace(self, **changes)

    def request(self, kind, path, **fields):
        packet = wire.Packet(kind, self.sender_port, path=path, **fields)
        return Frame(wire.encode(packet), self.sender, self.receiver, 50000 + path,
                     self.receiver_port)

    def reply(self, kind, **fields):
        packet = wire.Packet(kind, self.receiver_port, self.token, **fields)
        return Frame(wire.encode(packet), self.receiver, self.sender, 60000, self.sender_port)

    def open(self, attempt=0, extensions=0):
        frame = self.request(Type.OPEN, attempt, nonce=self.nonce, attempt=attempt)
        asking = patched(frame.payload, 40, extensions.to_bytes(2, "big"))
        return frame.but(payload=with_valid_crc(asking))

    def grant(self, attempt=0, **terms):
        terms = {"window": 1024, "idle_ms": 10000, "psn": FIRST_PSN, "capabilities": 3,
                 "max_packet": 1472, **terms}
        return self.reply(Type.GRANT, nonce=self.nonce, path=attempt, attempt=attempt, **terms)

    def send(self, psn, attempt=0, kind=Type.SEND, path=None, **fields):
        path = (psn + attempt) % 64 if path is None else path
        fields = {"dest_qp": 1, "src_qp": 2, "body": b"" if kind == Type.READ else b"data",
                  **fields}
        return self.request(kind, path, token=self.token, psn=FIRST_PSN + psn, attempt=attempt,
                            **fields)

    def read(self, psn, attempt=0, extent=4, **fields):
        return self.send(psn, attempt, Type.READ, extent=extent, **fields)

    def ack(self, psn, attempt=0, floor=0, **fields):
        return self.reply(Type.ACK, psn=FIRST_PSN + psn, attempt=attempt,
                          path=(psn + attempt) % 64, floor=FIRST_PSN + floor, **fields)

    def counted_ack(self, psn, ce_count, marked=False):
        return extended(self.ack(psn, flags=COUNTED | MARKED * marked), ce_count.to_bytes(4, "big"))

    def response(self, psn, attempt=0, body=b"data", **fields):
        return self.reply(Type.RESPONSE, psn=FIRST_PSN + psn, attempt=attempt,
                          path=(psn + attempt) % 64, body=body, **fields)

    def reset(self):
        return self.reply(Type.RESET)

    def ud(self, **fields):
        return self.request(Type.UD, 0, **{"dest_qp": 1, "src_qp": 2, "body": b"data", **fields})
