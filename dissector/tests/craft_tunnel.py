# SPDX-License-Identifier: GPL-2.0-or-later
"""Makes the messages of spec/tunnel.md, and the SENDs that carry them."""

import json
import struct

from craft import Flow, Frame
from shark import ROOT

QP, QKEY = 0x4950, 0x54554E31
TCP, UDP = 6, 17
SYN, ACK = 0x02, 0x10
V4 = Flow(sender_port=7380, receiver_port=7380)
V6 = V4.but(sender="2001:db8::1", receiver="2001:db8::2")
VECTORS = json.loads((ROOT / "spec/tunnel-vectors.json").read_text())["vectors"]


def back(context):
    return context.but(sender=context.receiver, receiver=context.sender, token=context.token + 1,
                       nonce=context.nonce + 1)


def send(context, psn, message, attempt=0, **fields):
    return context.send(psn, attempt, **{"dest_qp": QP, "qkey": QKEY, "body": message, **fields})


def vector_frames():
    messages = [bytes.fromhex(vector["hex"]) for vector in VECTORS]
    return [send(V6 if message[12:13] == b"\x60" else V4, psn, message)
            for psn, message in enumerate(messages)]


def hello(mtu=1416, mode=1):
    return struct.pack(">BxHB7x", 1, mtu, mode)


def probe(size):
    return b"\x02" + bytes(11 + size)


def ordered(inner, flow=1, sequence=0, lag=0):
    return struct.pack(">BxHII", 4, lag, flow % 2**32, sequence % 2**32) + inner


def unordered(inner):
    return b"\x05" + bytes(11) + inner


def inner(context, data=b"", protocol=TCP, ports=(40000, 5001), seq=1, ack=1, flags=ACK):
    if protocol == TCP:
        data = struct.pack(">HHIIBBH4x", *ports, seq, ack, 0x50, flags, 65535) + data
    return Frame(data, context.sender, context.receiver, *ports, protocol=protocol).ip()
