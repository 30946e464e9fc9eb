# SPDX-License-Identifier: GPL-2.0-or-later
"""Single datagrams: the specification's vectors, cut and merged packets, and the Info column."""

import json
import random
import re

import expected
import shark
from craft import BAD_QP, ECN_ECHO, RNR, Flow, Frame, Type, merged, patched, pcap, with_valid_crc
from stateless import EXPIRED, EXTENSION, StatelessFlow

ALL_VECTORS = [vector for name in ("vectors.json", "extension-vectors.json",
                                   "stateless-vectors.json")
               for vector in json.loads((shark.ROOT / "spec" / name).read_text())["vectors"]]
# UDP hands an empty datagram to no dissector.
VECTORS = [vector for vector in ALL_VECTORS if vector["hex"]]
VALID = [vector for vector in VECTORS if "error" not in vector]
FLOW = Flow()
OTHER = Flow(token=3, nonce=4)
STATELESS = StatelessFlow(token=5, nonce=6)


def frame_of(vector):
    return Frame(bytes.fromhex(vector["hex"]))


def test_vectors():
    # A sender of its own for each, as the vectors are no conversation.
    frames = [frame_of(v).but(source=f"198.51.{100 + i // 256}.{i % 256}")
              for i, v in enumerate(VECTORS)]
    for vector, (shown,) in zip(VECTORS, shark.dissect(pcap(frames)), strict=True):
        name = vector["name"]
        assert expected.cause(shown) == vector.get("error"), name
        if "error" in vector:
            assert "SRD-PKT-1: " in shown.text("_ws.expert.message") and "stream" not in shown, name
            may_be_damage = vector["error"] in ("short", "version", "length", "crc")
            assert shown.text("requirement") == (None if may_be_damage else "SRD-PKT-1"), name
            assert (shown.number("crc.status") == expected.CRC_BAD) == (vector["error"] == "crc")
            continue
        fields = {key: int(value, 0) for key, value in vector["fields"].items()}
        assert expected.wire_fields(shown) == fields, name
        assert shown.bytes("body").hex() == vector.get("body", ""), name
        ranges = [(r["first"], r["last"], r["verdict"]) for r in vector.get("ranges", [])]
        assert expected.ranges(shown) == ranges, name
        assert shown.number("crc.status") == expected.CRC_GOOD, name
        assert ("stream" in shown) == (fields["type"] != Type.UD), name
        # An OPEN is free to ask for what nobody knows.
        may_ask = fields.get("extensions", 0) > ECN_ECHO | EXTENSION
        is_extended = (not vector["canonical"] or "unknown" in name) and not may_ask
        assert ("SRD-PKT-2" in shown.get("requirement", [])) == is_extended, name


def test_mutated_packets_agree_with_the_python_codec():
    rng = random.Random(1)
    seeds = [frame_of(vector).payload for vector in VECTORS if 40 <= len(vector["hex"]) < 200]
    datagrams = []
    for _ in range(2000):
        data = rng.choice(seeds)
        for _ in range(rng.randint(1, 3)):
            byte = rng.choice([0, 1, 0x80, 0xFF, rng.randrange(10), rng.randrange(256)])
            data = patched(data, rng.randrange(len(data)), bytes([byte]))
        datagrams.append(with_valid_crc(data))
    causes = set()
    # The OPEN shows that the receiver speaks SRD.
    dissected = shark.dissect(pcap([FLOW.open(), *map(Frame, datagrams)]))[1:]
    for data, packets in zip(datagrams, dissected, strict=True):
        for shown, piece in zip(packets, expected.split(data, len(data)), strict=True):
            expected.check_packet(shown, *piece)
            causes.add(expected.cause(shown))
    assert causes == set(expected.CAUSES) - {"short", "crc"}


def test_cut_packets_decode_as_far_as_they_go():
    whole = [frame_of(vector) for vector in VALID if len(vector["hex"]) < 200]
    frames = [frame.but(snap=snap) for frame in whole for snap in range(1, len(frame.payload))]
    capture = pcap(frames)
    for frame, (shown,) in zip(frames, shark.dissect(capture), strict=True):
        assert "malformed" not in shown and "violation" not in shown
        expected.check_packet(shown, frame.payload[:frame.snap], len(frame.payload))
        assert ("stream" in shown) == (
            frame.payload[1] != Type.UD and expected.has_whole_header(frame.payload[:frame.snap]))
    assert shark.tshark("-Y", "_ws.malformed || _ws.short", capture=capture) == ""


def test_a_cut_packet_is_malformed_only_if_its_bytes_prove_it():
    whole = [frame_of(vector) for vector in VECTORS if "error" in vector]
    frames = [frame.but(snap=snap) for frame in whole for snap in (5, 16, 28, 48, 56)
              if snap < len(frame.payload)]
    causes = set()
    # The OPEN shows that the receiver speaks SRD.
    dissected = shark.dissect(pcap([FLOW.open(), *frames]))[1:]
    for frame, packets in zip(frames, dissected, strict=True):
        pieces = expected.split(frame.payload[:frame.snap], len(frame.payload))
        for shown, piece in zip(packets, pieces, strict=True):
            expected.check_packet(shown, *piece)
            causes.add(expected.cause(shown))
    assert causes == set(expected.CAUSES) - {"crc"}


def test_merged_datagrams_are_split():
    first, second, last = FLOW.send(0), FLOW.send(1), FLOW.send(2, body=b"")
    damaged = second.but(payload=patched(second.payload, 41, b"?"))
    size = len(first.payload)
    frames = [
        merged(first, second, last),
        merged(first, damaged, last),
        merged(first, second, last).but(snap=size + 40),
        merged(first, second, last).but(snap=size + 2),
        merged(first, second).but(destination_port=9999),
        first.but(payload=first.payload + bytes(size)),
    ]
    shown = shark.dissect(pcap(frames))
    psns = [[packet.number("psn.relative") for packet in frame] for frame in shown]
    assert psns == [[0, 1, 2], [0, None, 2], [0, 1], [0, None], [0, 1], [None]]
    causes = [[expected.cause(packet) for packet in frame if "malformed" in packet]
              for frame in shown]
    assert causes == [[], ["crc"], [], [], [], ["length"]]


def test_a_packet_quoted_by_icmp_is_not_a_transmission():
    send = FLOW.send(0, body=bytes(1000))
    port_unreachable = bytes([3, 3, 0, 0, 0, 0, 0, 0]) + send.ip()[:200]
    error = Frame(port_unreachable, send.destination, send.source, protocol=1)
    names = ["srd.psn", "srd.stream", "srd.crc.status", "srd.malformed", "srd.analysis.duplicate"]
    sent, quoted = shark.columns(pcap([send, error]), names)
    assert list(quoted.values()) == [sent["srd.psn"], "", str(expected.CRC_UNVERIFIED), "", ""]


def test_info_column():
    ranges = ((0, 0, 0), (2, 4, 0), (5, 5, RNR), (7, 7, 0), (9, 9, 0))
    lines = [
        (FLOW.open(), "OPEN Nonce=0x2222"),
        (FLOW.grant(), "GRANT Token=0x1111 Nonce=0x2222 Window=1024"),
        (FLOW.send(0, flags=1, immediate=7), "SEND PSN=+0 QP=2→1 Immediate=0x7 Len=4"),
        (FLOW.send(1, 1, Type.WRITE, address=0x40),
         "[Retransmission] WRITE PSN=+1 Attempt=1 QP=2→1 Address=0x40 Len=4"),
        (FLOW.read(20), "READ PSN=+20 QP=2→1 Address=0x0 Extent=4"),
        (FLOW.response(20), "RESPONSE PSN=+20 accepted Len=4"),
        (FLOW.response(20), "[Duplicate] RESPONSE PSN=+20 accepted Len=4"),
        (FLOW.ack(1, verdict=BAD_QP, ranges=ranges),
         "ACK PSN=+1 bad_qp Ranges=+0,+2..+4,+5:rnr,+7 and 1 more"),
        (FLOW.ack(30, verdict=99), "[SRD-PKT-2] ACK PSN=+30 verdict_99"),
        (merged(FLOW.ud(), FLOW.ud(body=b"")), "UD QP=2→1 Len=4 | UD QP=2→1 Len=0"),
        (OTHER.open(extensions=1), "OPEN Nonce=0x4 Extensions=ECN"),
        (OTHER.counted_ack(0, 5, marked=True), "ACK PSN=+0 accepted Marked CE=5"),
        (STATELESS.long_open(), "OPEN Nonce=0x6 Extensions=Stateless"),
        (STATELESS.write(0),
         "STATELESS_WRITE PSN=+0 QP=0→0 Address=0x0 Expires=1000 Len=4"),
        (STATELESS.answer(0, verdict=EXPIRED, clock=1001),
         "STATELESS_REPLY PSN=+0 expired Clock=1001 Len=0"),
        (STATELESS.probe(), "PROBE"),
        (STATELESS.clock(1002), "CLOCK Clock=1002"),
        (FLOW.reset(), "RESET Token=0x1111"),
        (Frame(b"\2" * 30), "[Malformed: version] Packet"),
    ]
    text = shark.tshark("-o", 'gui.column.format:"Protocol","%p","Info","%i"',
                        capture=pcap(frame for frame, _ in lines))
    assert [line.strip() for line in text.splitlines()] == [f"SRD {info}" for _, info in lines]


def test_the_manual_names_every_field_and_no_other():
    fields = set(re.findall(r"^F\t[^\t]*\t(srd\.[^\t]+)", shark.tshark("-G", "fields"), re.M))
    assert {f"srd.{name}" for name in expected.WIRE_FIELDS} <= fields
    manual = (shark.ROOT / "docs/wireshark.md").read_text()
    named = set(re.findall(r"`(srd\.[a-z_.]+)`", manual))
    preferences = set(re.findall(r"^#(srd\.\S+):", shark.tshark("-G", "defaultprefs"), re.M))
    assert named == fields | preferences | {"srd.udp.port", "srd.qp", "srd.so"}
