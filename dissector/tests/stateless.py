# SPDX-License-Identifier: GPL-2.0-or-later
"""The packets of spec/stateless.md, which the adapter template's codec lacks."""

from struct import Struct

from craft import FIRST_PSN, Flow, Frame, extended, wire

EXTENSION = 2
EXPIRED = 19
HANDSHAKE_HLEN = 64
WRITE, READ, REPLY, PROBE, CLOCK = range(17, 22)
LAYOUT = {WRITE: Struct(">QBB2xHHI4xQI4xQQ"), READ: Struct(">QBB2xHHI4xQIIQ"),
          REPLY: Struct(">QBBBxIQQ"), PROBE: Struct(">Q"), CLOCK: Struct(">QQ")}
_DATA = "psn path attempt dest_qp src_qp qkey address rkey"
FIELDS = {WRITE: f"{_DATA} cookie expires".split(), READ: f"{_DATA} extent cookie".split(),
          REPLY: "psn path attempt verdict hold_ns cookie clock".split(),
          PROBE: ["cookie"], CLOCK: ["cookie", "clock"]}


def content_cause(kind, fields, body_size):
    """Why a packet with a sound `hlen` is malformed, by those of its fields that are known."""
    has_body = kind == WRITE or (kind == REPLY and not fields.get("verdict"))
    if body_size > wire.MAX_BODY * has_body:
        return "body"
    in_bounds = (fields.get("service_port") != 0 and fields.get("token") != 0
                 and fields.get("psn", 0) < 2**63 and fields.get("extent", 0) <= wire.MAX_BODY)
    return None if in_bounds else "field"


class StatelessFlow(Flow):
    """Makes the packets of a stateless context."""

    def packet(self, kind, psn=0, attempt=0, body=b"", **fields):
        path = (psn + attempt) % 64
        fields = {"psn": FIRST_PSN + psn, "attempt": attempt, "path": path, "cookie": 7, **fields}
        is_reply = kind in (REPLY, CLOCK)
        hlen = wire.COMMON.size + LAYOUT[kind].size
        port = self.receiver_port if is_reply else self.sender_port
        data = (wire.COMMON.pack(1, kind, hlen + len(body) + 4, 0, hlen, port, self.token)
                + LAYOUT[kind].pack(*(fields.get(name, 0) for name in FIELDS[kind])) + body)
        data += wire.crc32c(data)
        if is_reply:
            return Frame(data, self.receiver, self.sender, 60000 + path, self.sender_port)
        return Frame(data, self.sender, self.receiver, 50000 + path, self.receiver_port)

    def long_open(self, attempt=0, extensions=EXTENSION):
        return extended(self.open(attempt, extensions), bytes(16))

    def long_grant(self, clock=0, capabilities=3 | EXTENSION << 16, **terms):
        return extended(self.grant(capabilities=capabilities, **terms),
                        Struct(">QQ").pack(7, clock))

    def write(self, psn, attempt=0, expires=1000, body=b"data", **fields):
        return self.packet(WRITE, psn, attempt, body, expires=expires, **fields)

    def stateless_read(self, psn, attempt=0, extent=4):
        return self.packet(READ, psn, attempt, extent=extent)

    def answer(self, psn, attempt=0, **fields):
        return self.packet(REPLY, psn, attempt, **fields)

    def probe(self):
        return self.packet(PROBE)

    def clock(self, clock):
        return self.packet(CLOCK, clock=clock)
