# SPDX-License-Identifier: GPL-2.0-or-later
"""Which datagrams are taken for SRD, and the preferences."""

import random
import struct

import expected
import shark
from craft import FIRST_PSN, Flow, Frame, Type, patched, pcap, with_valid_crc

OTHER_PORT = 23456
F = Flow(sender_port=OTHER_PORT, receiver_port=OTHER_PORT)
EVERY_TYPE = [F.open(), F.grant(), F.reset(), F.ack(0, ranges=((0, 0, 0),)), F.send(0),
              F.send(1, kind=Type.WRITE), F.read(2), F.response(2), F.ud()]
JUNK = b"no SRD packet, but long enough"


def elsewhere(data, **changes):
    return Frame(data, destination_port=OTHER_PORT, **changes)


def taken(frames, *arguments):
    rows = shark.columns(pcap(frames), ["frame.protocols"], *arguments)
    assert len(rows) == len(frames)
    return ["srd" in row["frame.protocols"].split(":") for row in rows]


def test_the_heuristic_finds_every_type_whole_or_cut():
    assert all(taken(EVERY_TYPE + [frame.but(snap=16) for frame in EVERY_TYPE]))


def test_the_heuristic_leaves_near_misses():
    misses = []
    for frame in EVERY_TYPE:
        data = frame.payload
        misses += [elsewhere(patched(data, bit // 8, bytes([data[bit // 8] ^ 1 << bit % 8])))
                   for bit in range(8 * len(data))]
        misses += [elsewhere(data[:-1]), elsewhere(data + b"\0"), elsewhere(data + JUNK)]
        # Version, type, length, hlen and service port, each wrong under a good CRC.
        for offset, wrong in [(0, b"\2"), (1, b"\x0a"), (2, b"\1"), (5, b"\x0f"), (6, b"\0\0")]:
            miss = elsewhere(with_valid_crc(patched(data, offset, wrong)))
            misses += [miss, miss.but(snap=16)]
        misses += [elsewhere(data, snap=15), elsewhere(patched(data, 4, b"\x80"), snap=16)]
    # Good packets on the same ports come first, and must not make the bad ones pass for SRD.
    good = [elsewhere(frame.payload) for frame in EVERY_TYPE]
    assert taken(good + misses) == [True] * len(good) + [False] * len(misses)


def test_the_heuristic_leaves_random_datagrams():
    rng = random.Random(3)
    frames = []
    for _ in range(2000):
        data = rng.randbytes(rng.randint(20, 120))
        kind = rng.choice(list(Type))
        start = bytes([1, kind, 0, len(data), 0, expected.wire.HLEN[kind]])
        frames += [elsewhere(data), elsewhere(data, snap=19), elsewhere(patched(data, 0, start))]
    assert not any(taken(frames))


def foreign_payloads(rng, number):
    """One datagram in each of the shapes that other transports have."""
    size = rng.randint(0, 200)
    data = rng.choice([rng.randbytes(size), bytes(size), b"text " * (size // 5)])
    yield data or b"\0"
    yield bytes([1]) + rng.randbytes(size)
    for order in "<>":
        for sequence in "HIQ":
            packet = struct.pack(f"{order}B{sequence}", rng.randrange(3), number) + data
            yield packet
            yield with_valid_crc(packet + bytes(4))
    yield struct.pack(">HHBBH", 0x8000, number, 0x86, 0, number) + data  # ENet
    yield struct.pack(">HHII", 5000, 5000, rng.getrandbits(32), 0) + data  # SCTP
    yield struct.pack(">4I", number, 0xC0000001, number * 100, 7) + data  # SRT
    yield bytes([0x40 | rng.randrange(64)]) + rng.randbytes(20) + data  # QUIC
    yield struct.pack(">BBHII", 0x80, 96, number, number * 160, 7) + data  # RTP
    yield struct.pack(">6H", number, 0x100, 1, 0, 0, 0) + data  # DNS
    yield struct.pack(">BBHII", 4, 0x40, 0xFFFF, 17, number) + data  # RoCE


def test_other_transports_on_the_port_are_left_alone():
    rng = random.Random(4)
    frames = [Frame(data, snap=rng.choice([None, None, 16]) if len(data) > 16 else None)
              for number in range(600) for data in foreign_payloads(rng, number)]
    # SRD between other hosts, or later between the same, makes no difference in either pass.
    capture = pcap([Flow(sender="192.0.2.8", receiver="192.0.2.9").open(), *frames, Flow().open()])
    assert shark.columns(capture, ["frame.number"], "-2", "-Y", "srd") == [
        {"frame.number": "1"}, {"frame.number": str(len(frames) + 2)}]
    assert all(taken(frames[:100], "-o", "srd.skip_foreign:FALSE"))


def test_damaged_packets_on_the_port_are_still_malformed():
    rng = random.Random(5)
    damaged = []
    for data in (frame.payload for frame in EVERY_TYPE):
        damaged += [patched(data, bit // 8, bytes([data[bit // 8] ^ 1 << bit % 8]))
                    for bit in range(8 * len(data))]
        damaged += [data[:size] for size in range(8, len(data))] + [data + JUNK]
        damaged += [with_valid_crc(patched(data, offset, wrong))
                    for offset, wrong in [(0, b"\2"), (1, b"\x0a"), (2, b"\1"),
                                          (5, b"\x0f"), (6, b"\0\0")]]
    # Each goes to a host of its own, of which nothing is known.
    frames = [Frame(data, "2001:db8::1", f"2001:db8:1::{n:x}") for n, data in enumerate(damaged)]
    # Once a host has spoken SRD, any damage is reported.
    wrecked = [Frame(rng.randbytes(size)) for size in range(1, 100)]
    rows = shark.columns(pcap([*frames, Flow().open(), *wrecked]), ["srd.malformed.cause"])
    assert [n for n, row in enumerate(rows) if not row["srd.malformed.cause"]] == [len(frames)]


def test_a_port_that_is_named_needs_no_heuristic():
    frames = [Frame(JUNK, destination_port=OTHER_PORT + n) for n in (1, 2, 3, 4)] + [F.open()]
    shown = taken(frames, "-o", f"srd.udp.port:{OTHER_PORT + 1}-{OTHER_PORT + 2}",
                  "-d", f"udp.port=={OTHER_PORT + 3},srd", "--disable-heuristic", "srd_udp")
    assert shown == [True, True, True, False, False]


def test_other_preferences():
    flow = Flow()
    wrong_crc = patched(flow.send(0).payload, 41, b"?")
    frames = [Frame(wrong_crc), flow.send(0, 1), elsewhere(wrong_crc)]
    off = [word for name in ("check_crc", "analyze_psns", "relative_psns")
           for word in ("-o", f"srd.{name}:FALSE")]
    (first,), (second,), foreign = shark.dissect(pcap(frames), *off)
    assert first.number("crc.status") == expected.CRC_UNVERIFIED and "malformed" not in first
    assert second.number("stream") == 0 and "analysis" not in second
    assert foreign == []
    assert f" SEND PSN={FIRST_PSN} " in shark.tshark(*off, capture=pcap(frames[:1]))
