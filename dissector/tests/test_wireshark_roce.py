# SPDX-License-Identifier: GPL-2.0-or-later
"""The RoCE analysis, against what the endpoints of a model really did, and against srdlab audit."""

import dataclasses
import gzip
import json
import re
import struct
import subprocess
import sys
from collections import Counter

import pytest

import shark

sys.path.append(str(shark.ROOT / "conformance/tests"))
from roce_endpoints import (ACK, ATOMIC_ACK, CNP, FETCH_ADD, FRAMINGS, POSITIVE, READ,  # noqa: E402
                            REQUESTER, RESPONDER, RNR_NAK, SEQUENCE_NAK, Packet, Run, capture,
                            frame_of, introduction)
from roce_histories import HISTORIES  # noqa: E402

ROUGH = {"loss": 0.04, "duplicate": 0.04, "reorder": 0.04, "not_ready": 0.1, "marks": 0.02}
SEEDS = range(20)
CAUSES = ["", "sequence NAK", "RNR NAK", "implied NAK", "timeout"]
FORWARD_LINKS = {"acked_in", "response_in"}


def analyse(data, *arguments):
    """For each frame, its fields without their prefixes, or None."""
    # Wireshark 4.0's own RPC-over-RDMA fails an assertion on the second pass over some of these.
    arguments += "--disable-protocol", "rpcordma"
    text = shark.tshark("-T", "json", "-J", "roce", *arguments, capture=data)
    trees = [dict(layers).get("roce") for layers in shark.frames_of(text)]
    return [tree and shark.Fields({re.sub(r"^roce\.(analysis\.)?", "", name): values
                                   for name, values in shark.flatten(tree, {}).items()})
            for tree in trees]


def runs_of(seeds=SEEDS, **network):
    """One after the other, so that one start of tshark serves all."""
    return [Run(seed, **network, qp=20 + i, start=2 * 10**6 * i) for i, seed in enumerate(seeds)]


def seen_at(end, runs):
    return [entry for run in runs for entry in run.seen[end]]


def with_frames(runs, end, frames):
    """For each run, its entries with their frame numbers and fields."""
    numbered = enumerate(frames, 1)
    return [(run, [(*entry, *next(numbered)) for entry in run.seen[end]]) for run in runs]


def syndrome(packet):
    return packet.headers[0] if packet.opcode == ACK else POSITIVE


def origin(run, psn):
    """The PSN at which the READ, or other packet, that uses this one was first sent."""
    packets = run.ends[REQUESTER].packets
    while packets[psn].opcode == READ and packets[psn].headers[:8] != bytes(8):
        psn -= 1
    return psn


@pytest.fixture(scope="module")
def rough():
    runs = runs_of(**ROUGH)
    return runs, {end: analyse(capture(seen_at(end, runs)), "-2") for end in (REQUESTER, RESPONDER)}


def test_retransmissions_have_their_true_causes_and_originals(rough):
    causes = Counter()
    for run, entries in with_frames(rough[0], REQUESTER, rough[1][REQUESTER]):
        first = {}
        for _, sender, packet, number, fields in entries:
            if sender == REQUESTER:
                original = first.setdefault(origin(run, packet.psn), number)
                assert CAUSES[fields.number("cause") or 0] == packet.cause, number
                assert ("retransmission" in fields) == bool(packet.cause)
                assert fields.number("retransmission_of") == (original if packet.cause else None)
                assert ("after_nak" in fields) == packet.cause.endswith("NAK")
                assert not {"gap", "out_of_order", "duplicate"} & set(fields), number
                causes[packet.cause] += 1
    assert min(causes[cause] for cause in CAUSES) >= 20


def test_a_retransmission_links_to_a_nak_of_its_cause(rough):
    seen, frames = seen_at(REQUESTER, rough[0]), rough[1][REQUESTER]
    wanted = {"sequence NAK": SEQUENCE_NAK, "RNR NAK": RNR_NAK}
    for (time, _, packet), fields in zip(seen, frames):
        if packet.cause in wanted:
            then, _, nak = seen[fields.number("after_nak") - 1]
            assert syndrome(nak) == wanted[packet.cause] and 0 <= time - then <= 2560


def test_requests_and_responses_are_linked(rough):
    for run, entries in with_frames(rough[0], REQUESTER, rough[1][REQUESTER]):
        responses = [(packet.psn - (syndrome(packet) != POSITIVE), packet, number)
                     for _, sender, packet, number, _ in entries
                     if sender == RESPONDER and packet.opcode != CNP]
        sent = {}
        for _, sender, packet, number, fields in entries:
            if sender == REQUESTER:
                sent.setdefault(packet.psn, []).append(number)
            if sender == REQUESTER and packet.opcode < READ:
                covering = next(frame for psn, _, frame in responses if psn >= packet.psn)
                assert fields.number("acked_in") == covering
                assert ("spurious_retransmission" in fields) == (covering < number)
            elif sender == REQUESTER and origin(run, packet.psn) == packet.psn:
                assert fields.number("response_in") == next(
                    frame for psn, answer, frame in responses
                    if answer.opcode != ACK and origin(run, psn) == packet.psn)
            elif packet.opcode == ACK:
                link = "acknowledges" if syndrome(packet) == POSITIVE else "nak_of"
                assert fields.number(link) == sent.get(packet.psn, [None])[-1]
            elif READ < packet.opcode <= ATOMIC_ACK:
                assert fields.number("response_to") == sent[origin(run, packet.psn)][0]


def test_the_responder_sees_gaps_late_packets_and_repeats(rough):
    marks = Counter()
    for run, entries in with_frames(rough[0], RESPONDER, rough[1][RESPONDER]):
        arrived, end = set(), None
        for _, sender, packet, number, fields in entries:
            if sender == REQUESTER and origin(run, packet.psn) == packet.psn:
                is_new = packet.psn not in arrived
                assert bool({"duplicate", "retransmission"} & set(fields)) != is_new, number
                assert ("out_of_order" in fields) == (is_new and packet.psn < (end or 0)), number
                assert (fields.number("missing") or 0) == max(0, packet.psn - (end or packet.psn))
                assert ("gap" in fields) == ("missing" in fields)
                arrived.add(packet.psn)
                end = max(end or 0, packet.psn + run.psns_of(packet))
                marks.update(fields.keys())
    assert min(marks[name] for name in ("gap", "out_of_order", "duplicate")) >= 20


def test_a_network_that_only_duplicates_causes_no_retransmission():
    runs = runs_of(range(5), duplicate=0.2)
    seen, serials = seen_at(RESPONDER, runs), set()
    for (_, sender, packet), fields in zip(seen, analyse(capture(seen)), strict=True):
        assert ("duplicate" in fields) == (sender == REQUESTER and
                                           (packet.qp, packet.serial) in serials)
        assert "retransmission" not in fields
        serials.add((packet.qp, packet.serial))


def test_one_pass_lacks_only_the_forward_links(rough):
    runs, two_passes = rough
    for end, frames in two_passes.items():
        one_pass = analyse(capture(seen_at(end, runs)))
        assert [fields.without(FORWARD_LINKS) for fields in one_pass] == \
            [fields.without(FORWARD_LINKS) for fields in frames]


@pytest.mark.parametrize("framing", FRAMINGS)
def test_every_framing_across_the_wrap(framing):
    run = Run(7, **ROUGH, first_psn=2**24 - 30)
    seen = run.seen[REQUESTER]
    data = bytearray(capture(seen + seen[:1], framing))
    data[-5] ^= 1
    *frames, damaged = analyse(bytes(data))
    assert damaged.number("icrc.status") == 0 and "icrc.bad" in damaged
    assert "connection" not in damaged
    for (_, _, packet), fields in zip(seen, frames, strict=True):
        assert (fields.number("icrc.status"), fields.number("connection")) == (1, 0)
        assert CAUSES[fields.number("cause") or 0] == packet.cause
        assert packet.opcode == CNP or fields.number("psn.relative") == packet.psn - run.first_psn
    assert {fields.microseconds("rtt") for fields in frames} >= {40}


def pcap_of(frames, link=1):
    return struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, link) + b"".join(
        struct.pack("<4I", 0, i, len(frame), len(frame)) + frame for i, frame in enumerate(frames))


def in_udp(port, payload, source=50000):
    return bytes(12) + b"\x08\0" + struct.pack(
        ">BBHIBBH8xHHHH", 0x45, 0, 28 + len(payload), 0, 64, 17, 0, source, port,
        8 + len(payload), 0) + payload


def test_tags_and_tunnels_are_seen_through_but_not_icmp():
    def send(psn, framing="ipv4"):
        return frame_of(framing, REQUESTER, Packet(4, psn, payload=b"data"), None)

    def tagged(frame):
        return frame[:12] + b"\x81\0\0\7" + frame[12:]

    vxlan = b"\x08" + bytes(7)
    quoted = send(4)[14:]
    icmp = bytes(12) + b"\x08\0" + struct.pack(">BBHIBB10xBB6x", 0x45, 0, 28 + len(quoted), 0, 64,
                                               1, 3, 3) + quoted
    *found, not_sent = analyse(pcap_of([
        send(1), tagged(send(2)), in_udp(4789, vxlan + send(3)), tagged(send(1, "rocev1")),
        in_udp(4789, vxlan + send(2, "rocev1")), icmp]))
    assert [(fields.number("connection"), fields.number("psn.relative")) for fields in found] == \
        [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1)]
    assert not_sent is None
    cooked = b"\x89\x15" + bytes(6) + b"\0\1" + bytes(10) + send(1, "rocev1")[14:]
    assert analyse(pcap_of([cooked], 276))[0].number("icrc.status") == 1


def test_a_packet_that_another_protocol_took_is_known_by_its_icrc():
    data = capture(Run(1).seen[REQUESTER])
    assert analyse(data, "-d", "udp.port==4791,syslog") == analyse(data)
    assert analyse(pcap_of([in_udp(4791, bytes(40), source=53)])) == [None]


def test_other_captures_are_left_as_they_were():
    data = (shark.ROOT / "captures/copy-ipv6-lossy.pcap").read_bytes()
    text = shark.tshark("-V", capture=data)
    assert text == shark.tshark("-V", "--disable-protocol", "roce", capture=data)
    assert "RoCE" not in text


def test_a_snap_length_costs_only_the_icrc():
    seen = Run(2, **ROUGH).seen[REQUESTER]
    cut, whole = analyse(capture(seen, snap=90)), analyse(capture(seen))
    icrc = {"icrc", "icrc.status"}
    assert [fields.without(icrc) for fields in cut] == [fields.without(icrc) for fields in whole]
    assert any("icrc" not in fields for fields in cut)


def test_the_connection_manager_pairs_qps_whose_psns_are_alike():
    runs = [Run(i, first_psn=5, qp=20 + i, start=10 + i) for i in range(3)]
    seen = sorted(seen_at(REQUESTER, runs), key=lambda entry: entry[0])
    # The first connection's first responses are missing, so PSNs alone would mislead.
    seen = [entry for entry in seen if entry[2].qp != 2020 or entry[0] > 60]
    assert any("uncertain" in fields for fields in analyse(capture(seen)))
    opening = [entry for run in runs for entry in introduction(run)]
    frames = analyse(capture(opening + seen))[len(opening):]
    assert [fields.number("connection") for fields in frames] == \
        [packet.qp % 1000 - 20 for _, _, packet in seen]
    assert not any("uncertain" in fields for fields in frames)


def audit(data, folder):
    program = shark.BUILD / "bin/srdlab"
    if not program.exists():
        pytest.skip("NOT TESTED: the RoCE analysis against audit, because srdlab is not built")
    (folder / "c.pcap").write_bytes(data)
    return json.loads(subprocess.run([program, "audit", "--json", folder / "c.pcap"], check=True,
                                     stdout=subprocess.PIPE).stdout)["connections"]


def compare_with_audit(data, frames, folder, is_at_requester):
    """Elsewhere, each has to guess which repeats are the network's, so only their sum is exact."""
    counts = Counter((fields.number("connection"), name)
                     for fields in filter(None, frames) for name in fields)
    connections = audit(data, folder)
    assert {one["number"] for one in connections} == {number for number, _ in counts} - {None}
    for one in connections:
        def count(*names):
            return sum(counts[one["number"], name] for name in names)

        assert (count("psn.relative"), count("sequence_nak"), count("rnr_nak"), count("cnp"),
                count("out_of_order"), count("retransmission", "duplicate")) == \
            (one["requests"] + one["responses"], one["sequence_naks"], one["rnr_naks"], one["cnps"],
             one["reordered"], one["retransmissions"] + one["duplicates"]), one["number"]
        assert not is_at_requester or count("retransmission") == one["retransmissions"]


@pytest.mark.parametrize("end", [REQUESTER, RESPONDER])
def test_the_counts_are_those_of_audit(end, rough, tmp_path):
    compare_with_audit(capture(seen_at(end, rough[0])), rough[1][end], tmp_path, end == REQUESTER)


@pytest.mark.parametrize("kernel", ["6.1", "6.12"])
def test_the_counts_of_soft_roce_are_those_of_audit(kernel, tmp_path):
    data = gzip.decompress((shark.ROOT / f"captures/roce/soft-roce-{kernel}.pcap.gz").read_bytes())
    compare_with_audit(data, analyse(data), tmp_path, False)


@pytest.mark.parametrize("name", HISTORIES)
def test_packets_are_put_in_their_own_connections(name):
    seen, counts = HISTORIES[name]
    rows = shark.columns(capture(seen), ["roce.connection"])
    assert Counter(row["roce.connection"] for row in rows) == {
        str(number): requests + responses for number, (requests, responses, _) in enumerate(counts)}


def test_the_profile_and_the_info_column():
    def send(psn):
        return REQUESTER, Packet(4, psn, qp=1)

    def answer(psn, code=POSITIVE, opcode=ACK):
        return RESPONDER, Packet(opcode, psn, bytes([code, 0, 0, 0]) + bytes(8 * (opcode != ACK)))

    steps = [
        (send(10), "RoCE", "", 0), (send(10), "RoCE duplicate", "[Duplicate] ", 0),
        (send(12), "RoCE gap", "[Gap] ", 2), (send(11), "RoCE out of order", "[Out of order] ", 1),
        (answer(10), "RoCE response", "", 0), (answer(11, RNR_NAK), "RoCE NAK", "[NAK: RNR] ", 1),
        (send(11), "RoCE retransmission", "[Retransmission: RNR NAK] ", 1),
        (answer(12), "RoCE response", "", 2),
        (send(12), "RoCE spurious retransmission", "[Retransmission: RNR NAK] ", 2),
        ((REQUESTER, Packet(FETCH_ADD, 13, bytes(28), qp=1)), "RoCE", "", 3),
        (answer(13, opcode=ATOMIC_ACK), "RoCE response", "", 3),
        (answer(13, opcode=ATOMIC_ACK), "RoCE duplicate", "[Repeated] ", 3),
        (answer(14, SEQUENCE_NAK + 1), "RoCE fatal NAK", "[NAK: invalid request] ", 4),
        (answer(14, SEQUENCE_NAK + 2), "RoCE fatal NAK", "[NAK: remote access] ", 4),
        (answer(14, SEQUENCE_NAK + 3), "RoCE fatal NAK", "[NAK: remote operation] ", 4),
    ]
    data = capture([(10 * i, sender, dataclasses.replace(packet, qp=7))
                    for i, ((sender, packet), *_) in enumerate(steps)])
    rows = shark.columns(data, ["frame.coloring_rule.name"], "-C", "SRD", "--color")
    assert [row["frame.coloring_rule.name"] for row in rows] == [step[1] for step in steps]
    lines = shark.tshark("-C", "SRD", "-2", "-T", "tabs", capture=data).splitlines()
    cells = [[cell.strip() for cell in line.split("\t")] for line in lines]
    for row, (_, _, label, position) in zip(cells, steps, strict=True):
        assert re.fullmatch(rf"{re.escape(label)}RC .*QP=0x000007 .*PSN=\+{position}", row[-1])
    assert (cells[0][-6], cells[0][-2], cells[4][-4]) == ("0", "5", "0.000040000")


def test_the_manual_names_every_field_and_no_other():
    fields = set(re.findall(r"^F\t[^\t]*\t(roce\.[^\t]+)", shark.tshark("-G", "fields"), re.M))
    preferences = set(re.findall(r"^#(roce\.\S+):", shark.tshark("-G", "defaultprefs"), re.M))
    manual = (shark.ROOT / "docs/wireshark.md").read_text()
    assert set(re.findall(r"`(roce\.[a-z_.]+)`", manual)) == fields | preferences
