# SPDX-License-Identifier: GPL-2.0-or-later
"""Analysis by context.

A case is a list of steps: a frame, and what its packet shows under `srd.analysis.`. Frames are 100
us apart, and links count from the case's first frame. All cases go into one capture, each between
hosts of its own."""

import functools
import random
import resource

import pytest

import shark
from craft import (BAD_QP, ECN_ECHO, FIRST_PSN, MARKED, RNR, Flow, Type, extended, merged, patched,
                   pcap)
from stateless import EXPIRED, EXTENSION, StatelessFlow

F = Flow()
S = StatelessFlow()
LINKS = {"acked_in", "trigger", "retransmission_of", "duplicate_of", "spurious_shown_in",
         "shows_spurious", "reset_in", "answered_in", "resent_in", "expired_in", "lease_over_in"}
TIMES = {"rtt", "rto"}
# A step that does not name one of these must not show it.
FINDINGS = {"retransmission", "spurious_retransmission", "duplicate", "reordered", "rejection",
            "reset", "reset_in", "spurious_shown_in", "shows_spurious", "breaks", "congestion",
            "expired", "expired_in", "leases_ended"}
UNKNOWN_EXTENSION = 0x100


def step(frame, **shows):
    return frame, shows


def again(frame, **shows):
    return step(frame, retransmission=True, **shows)


def copy(frame, of, **shows):
    return step(frame, duplicate=True, duplicate_of=of, **shows)


def grant_of(extensions):
    return F.grant(capabilities=3 | extensions << 16)


STATELESS_HANDSHAKE = [step(S.long_open()), step(S.long_grant())]

CASES = {
    "a stateless WRITE is accepted, and a CLOCK ends its lease": [
        *STATELESS_HANDSHAKE,
        step(S.write(0), acked_in=4, verdict=0, lease_over_in=8, bytes_in_flight=4),
        step(S.answer(0, clock=900, hold_ns=30_000), trigger=3, rtt=70, accepted_bytes=4,
             bytes_in_flight=0),
        step(S.probe()),
        step(S.clock(999)),
        step(S.probe()),
        step(S.clock(1000), leases_ended=1),
        step(S.write(1), lease_over_in=8),
    ],
    "expired is neither a verdict nor a loss": [
        step(S.write(0), expired_in=2, lease_over_in=2, lost=None, acked_in=5, verdict=0),
        step(S.answer(0, verdict=EXPIRED, clock=1000), expired=True, leases_ended=1, rtt=100,
             newly_acked=0, bytes_in_flight=4),
        again(S.write(0, 1, 2000, cookie=8), retransmission_of=1, lost=True, lease_over_in=5),
        again(S.write(0, 2, 4000), lost=None, expired_in=6, lease_over_in=None),
        step(S.answer(0, 2, clock=3000), leases_ended=1, accepted_bytes=4),
        copy(S.answer(0, 2, verdict=EXPIRED, clock=3999), 5, expired=True, breaks=["SRD-STL-6"]),
    ],
    "stateless READs": [
        step(S.stateless_read(0), acked_in=2, lease_over_in=None),
        step(S.answer(0, body=b"data"), accepted_bytes=4),
        step(S.stateless_read(1)),
        step(S.answer(1, verdict=BAD_QP), rejection=True),
        step(S.stateless_read(2)),
        step(S.answer(2, body=b"da"), breaks=["SRD-STL-6"]),
        step(S.stateless_read(3)),
        step(S.answer(3, verdict=RNR), rejection=True, breaks=["SRD-STL-6"]),
    ],
    "a stateless context has only requests": [
        *STATELESS_HANDSHAKE,
        step(S.send(0), breaks=["SRD-STL-10"]),
        step(S.stateless_read(1, extent=1420)),
        step(S.stateless_read(2, extent=1421), breaks=["SRD-PKT-4"]),
        step(S.ack(0, verdict=EXPIRED), rejection=True, breaks=["SRD-PKT-2"]),
    ],
    "an ordinary context has no requests": [
        step(S.long_open()),
        step(S.grant()),
        step(S.send(0)),
        step(S.probe(), breaks=["SRD-STL-10"]),
        step(S.clock(1), breaks=["SRD-EXT-9"]),
    ],
    "a stateless responder may grant another first PSN": [
        step(S.long_grant(psn=FIRST_PSN + 9)),
        step(S.write(0)),
        step(S.long_grant(attempt=1)),
    ],
    "wrong stateless GRANTs": [
        step(S.open(extensions=EXTENSION)),
        step(S.long_grant(), breaks=["SRD-STL-1"]),
        *(step(grant, breaks=["SRD-STL-1"]) for grant in (
            S.but(token=1, nonce=1).grant(capabilities=3 | EXTENSION << 16),
            S.but(token=2, nonce=2).long_grant(capabilities=1 | EXTENSION << 16),
            S.but(token=3, nonce=3).long_grant(capabilities=3 | (EXTENSION | ECN_ECHO) << 16))),
    ],
    "ECN marks are counted once": [
        step(F.open(extensions=ECN_ECHO)),
        step(grant_of(ECN_ECHO)),
        step(F.counted_ack(0, 2), new_marks=2, congestion=True),
        step(F.counted_ack(1, 2), new_marks=0),
        step(F.counted_ack(3, 5, marked=True), new_marks=3, congestion=True),
        step(F.counted_ack(2, 4), new_marks=0),
        step(F.counted_ack(4, 6), new_marks=1, congestion=True),
        step(F.response(5, flags=MARKED), congestion=True),
        step(F.ack(6), breaks=["SRD-ECN-4"]),
        step(F.send(7, flags=MARKED), breaks=["SRD-PKT-2"]),
    ],
    "a capture that starts late may have ECN echo, and its count wraps": [
        step(F.counted_ack(0, 2**32 - 1), new_marks=0),
        step(F.counted_ack(1, 1), new_marks=2, congestion=True),
    ],
    "ECN echo that was not granted": [
        step(F.open(extensions=ECN_ECHO)),
        again(F.open(1), breaks=["SRD-EXT-7"]),
        step(F.grant(1)),
        step(F.counted_ack(0, 0), breaks=["SRD-PKT-2"]),
    ],
    "extensions that were not asked for": [
        step(F.open()),
        step(grant_of(ECN_ECHO | UNKNOWN_EXTENSION), breaks=["SRD-PKT-2", "SRD-EXT-8"]),
        step(F.send(0, flags=0x80), breaks=["SRD-PKT-2"]),
        step(F.ack(0)),
    ],
    "an unknown extension that was negotiated": [
        step(extended(F.open(extensions=UNKNOWN_EXTENSION), b"asks")),
        step(extended(grant_of(UNKNOWN_EXTENSION), b"sets")),
        step(extended(F.send(0, flags=0x80), b"more")),
        step(F.ack(0, verdict=99), rejection=True),
    ],
    "links and round trips": [
        step(F.open(), acked_in=2, port=50000),
        step(F.grant(), trigger=1, rtt=100, relative=0),
        step(F.send(0), acked_in=5, verdict=0, relative=0),
        step(F.send(1), acked_in=5, port=50001, relative=1),
        step(F.ack(1, hold_ns=30_000, ranges=((0, 1, 0),)), trigger=4, rtt=70, newly_acked=2,
             port=50001),
    ],
    "the floor and the gaps between ranges acknowledge nothing": [
        step(F.send(0), acked_in=None),
        step(F.send(1), acked_in=5),
        step(F.send(2), acked_in=None),
        step(F.send(3), acked_in=5),
        step(F.ack(3, floor=1, ranges=((0, 0, 0), (2, 2, 0))), newly_acked=2),
        step(F.ack(9, floor=1, ranges=((0, 0, 0), (2, 2, 0))), newly_acked=1, trigger=None),
    ],
    "ranges across words and pages": [
        *(step(F.send(psn), acked_in=None if psn in (62, 9001) else 8)
          for psn in (62, 63, 64, 4095, 4096, 9000, 9001)),
        step(F.ack(63, ranges=((63, 9000, 0),)), newly_acked=5),
    ],
    "a retransmission has its own round trip": [
        step(F.send(0), acked_in=4),
        again(F.send(0, 1), retransmission_of=1, rto=100, acked_in=4),
        again(F.send(0, 2), retransmission_of=1, rto=100),
        step(F.ack(0, 2), trigger=3, rtt=100, port=50002),
    ],
    "a lost transmission": [
        step(F.send(0), lost=True, resent_in=2, acked_in=4, answered_in=None),
        again(F.send(0, 1), lost=True, resent_in=3),
        again(F.send(0, 2), lost=None, resent_in=None, answered_in=4),
        step(F.ack(0, 2), lost=None),
    ],
    "not lost, as a reply that comes last shows": [
        step(F.send(0), lost=None, answered_in=3),
        again(F.send(0, 1), lost=None, spurious_shown_in=4),
        step(F.ack(0, 1)),
        step(F.ack(0), shows_spurious=2),
    ],
    "not lost, as a range comes too soon for the retransmission": [
        step(F.send(0).but(us=0), lost=None),
        step(F.send(1).but(us=500)),
        again(F.send(0, 1).but(us=800), lost=None),
        step(F.ack(1, ranges=((0, 1, 0),)).but(us=900)),
        step(F.ack(0, 1).but(us=1200)),
    ],
    "lost, as a range comes a round trip after the retransmission": [
        step(F.send(0).but(us=0), lost=True),
        again(F.send(0, 1).but(us=800), lost=None),
        step(F.send(1).but(us=850)),
        step(F.ack(1, ranges=((0, 1, 0),)).but(us=1250)),
    ],
    "lost in an outage that does not end": [
        step(F.grant()),
        step(F.send(0), lost=True),
        again(F.send(0, 1), lost=None),
    ],
    "not lost in a capture of one direction": [
        step(F.send(0), lost=None),
        again(F.send(0, 1), lost=None),
    ],
    "bytes in flight": [
        step(F.send(0, body=bytes(100)), bytes_in_flight=100),
        step(F.read(1, extent=20, lag=1), bytes_in_flight=120),
        again(F.send(0, 1, body=bytes(100)), bytes_in_flight=120),
        step(F.send(2, lag=2), bytes_in_flight=124),
        step(F.ack(2, verdict=RNR), rejection=True, bytes_in_flight=120, accepted_bytes=0),
        step(F.response(1, body=bytes(20)), bytes_in_flight=100, accepted_bytes=20),
        step(F.send(2**40), bytes_in_flight=4),
        step(F.ack(0, 1), bytes_in_flight=4, accepted_bytes=100),
        step(F.reset(), reset=True),
        step(F.ack(7), bytes_in_flight=0),
    ],
    "a repeated OPEN": [
        step(F.open(), acked_in=3),
        again(F.open(1), retransmission_of=1),
        step(F.grant(1), trigger=2, rtt=100),
    ],
    "a retransmission whose original is not captured": [
        again(F.send(5, 3, lag=2), retransmission_of=None, rto=None, relative=2),
        step(F.ack(5, 3, floor=3), trigger=1),
    ],
    "a retransmission captured before its original": [
        again(F.send(0, 1), retransmission_of=None),
        step(F.send(0)),
    ],
    "spurious, after the reply": [
        step(F.send(0)),
        step(F.ack(0)),
        again(F.send(0, 1), spurious_retransmission=True, acked_in=2),
        step(F.ack(0, 1), newly_acked=0, rtt=100),
    ],
    "spurious, after a range": [
        step(F.send(0)),
        step(F.ack(1, ranges=((0, 1, 0),))),
        again(F.send(0, 1), spurious_retransmission=True),
    ],
    "spurious, as a late reply shows": [
        step(F.send(0)),
        again(F.send(0, 1), spurious_shown_in=3),
        step(F.ack(0), shows_spurious=2, rtt=200),
    ],
    "not spurious, though its reply is captured first": [
        step(F.send(0)),
        step(F.ack(0, 1), trigger=None, rtt=None),
        again(F.send(0, 1)),
    ],
    "not spurious, though a later range is captured first": [
        step(F.send(0).but(us=1000)),
        step(F.ack(1, ranges=((0, 1, 0),)).but(us=3000)),
        again(F.send(0, 1).but(us=2000)),
    ],
    "no negative round trip": [
        step(F.send(0)),
        step(F.ack(0, hold_ns=100_001), trigger=1, rtt=None),
    ],
    "second sightings": [
        step(F.send(0)),
        copy(F.send(0), of=1),
        again(F.send(0, 1)),
        copy(F.send(0, 1), of=3),
        step(F.ack(0, 1), rtt=200),
        copy(F.ack(0, 1), of=5, rtt=None),
    ],
    "the reply to a duplicate has new ranges": [
        step(F.send(0)),
        step(F.ack(0)),
        step(F.send(1), acked_in=4),
        copy(F.ack(0, ranges=((0, 1, 0),)), of=2, newly_acked=1),
    ],
    "attempt wraps": [
        step(F.send(0)),
        *(again(F.send(0, number % 256), retransmission_of=1) for number in range(1, 258)),
        step(F.ack(0, 1), trigger=258),
    ],
    "reordering": [
        step(F.send(3, lag=1), relative=1),
        step(F.send(1), reordered=2, relative=-1),
        again(F.send(2, 1)),
        step(F.send(4)),
    ],
    "rejections": [
        step(F.send(0), verdict=RNR),
        step(F.send(1), verdict=BAD_QP),
        step(F.ack(0, verdict=RNR), rejection=True),
        step(F.ack(2, ranges=((0, 0, RNR), (1, 1, BAD_QP))), rejection=True),
        step(F.ack(3, ranges=((0, 0, RNR), (1, 1, BAD_QP)))),
    ],
    "each copy of a READ gets its own verdict": [
        step(F.read(0), acked_in=3, verdict=BAD_QP),
        again(F.read(0, 1), spurious_shown_in=3),
        step(F.response(0, verdict=BAD_QP, body=b""), rejection=True, shows_spurious=2),
        step(F.response(0, 1), trigger=2, rtt=200),
    ],
    "a reset, which the sender has not had yet": [
        step(F.send(0)),
        step(F.reset(), reset=True),
        step(F.send(1), reset_in=2),
    ],
    "a GRANT after data does not move the base": [
        step(F.send(4), relative=0),
        step(F.grant(), relative=-4),
    ],
    "the terms of the GRANT": [
        step(F.grant(window=8, capabilities=1)),
        step(F.send(-1), breaks=["SRD-SEQ-1"]),
        step(F.send(7, lag=7, body=bytes(1428))),
        step(F.send(8, lag=8), breaks=["SRD-SEQ-5"]),
        step(F.send(9, body=bytes(1429)), breaks=["SRD-PKT-4"]),
        step(F.read(10, extent=1436)),
        step(F.read(11, extent=1437), breaks=["SRD-PKT-4"]),
        step(F.send(12, kind=Type.WRITE), breaks=["SRD-EXT-6"]),
    ],
    "GRANTs that differ": [
        step(F.grant(window=8)),
        step(F.grant(1, window=16), breaks=["SRD-CTX-10"]),
        step(F.send(9, lag=9)),
    ],
    "retransmissions that break rules": [
        step(F.send(1, lag=1)),
        again(F.send(1, 1, body=b"DATA"), breaks=["SRD-SEQ-2"]),
        again(F.send(1, 2, qkey=5), breaks=["SRD-SEQ-2"]),
        again(F.send(1, 3, path=3), breaks=["SRD-PATH-4"]),
        again(F.send(1, 5, path=3)),
    ],
    "verdicts that change": [
        step(F.ack(0, verdict=RNR), rejection=True),
        step(F.ack(1, ranges=((0, 1, 0),)), breaks=["SRD-ACK-3"]),
        step(F.ack(1, 1, verdict=RNR), rejection=True, breaks=["SRD-ACK-2"]),
        step(F.ack(2, verdict=RNR), rejection=True),
        step(F.ack(2, 1, verdict=BAD_QP), rejection=True, breaks=["SRD-ACK-2"]),
    ],
    "an ACK of a READ": [
        step(F.read(0), acked_in=None),
        step(F.ack(0, ranges=((0, 0, 0),)), breaks=["SRD-ACK-4"], newly_acked=0),
    ],
    "a packet without a CRC is no evidence": [
        step(F.grant(window=1).but(snap=48)),
        step(F.send(1, lag=1, qkey=5).but(snap=42)),
        again(F.send(1, 1, lag=1, path=1), retransmission_of=2),
    ],
}


def between_hosts(frame, number):
    """Moves a frame to the hosts of one case."""
    def move(ip):
        return f"2001:db8:{number:x}::{ip.rpartition('.')[2]}"
    return frame.but(source=move(frame.source), destination=move(frame.destination))


def dissect_cases(cases, *arguments):
    """For each case, the number of frames before it and its packets."""
    frames = [between_hosts(frame, number) for number, case in enumerate(cases)
              for frame in case]
    shown = [packet for (packet,) in shark.dissect(pcap(frames), *arguments)]
    assert len(shown) == len(frames)
    results, start = [], 0
    for case in cases:
        results.append((start, shown[start:start + len(case)]))
        start += len(case)
    return results


@functools.cache
def results(*arguments):
    cases = [[frame for frame, _ in case] for case in CASES.values()]
    return dict(zip(CASES, dissect_cases(cases, *arguments)))


def value_of(packet, name, start):
    field = {"breaks": "requirement", "relative": "psn.relative"}.get(name, f"analysis.{name}")
    if field not in packet:
        return None
    if name == "breaks":
        return packet[field]
    if name in TIMES:
        return packet.microseconds(field)
    if packet.text(field) == "":
        return True
    return packet.number(field) - (start if name in LINKS else 0)


@pytest.mark.parametrize("title", CASES)
def test_case(title):
    start, packets = results("-2")[title]
    for number, ((_, shows), packet) in enumerate(zip(CASES[title], packets), 1):
        wanted = dict.fromkeys(FINDINGS) | shows
        assert {name: value_of(packet, name, start) for name in wanted} == wanted, f"step {number}"


def test_one_pass_agrees_with_two():
    for (_, one), (_, two) in zip(results().values(), results("-2").values(), strict=True):
        assert ([packet.without(shark.FORWARD_LINKS) for packet in one]
                == [packet.without(shark.FORWARD_LINKS) for packet in two])


def test_reordering_is_no_expert_info():
    _, packets = results("-2")["reordering"]
    assert "analysis.reordered" in packets[1] and "_ws.expert" not in packets[1]


def test_each_lease_ends_at_the_first_clock_that_reaches_it():
    rng = random.Random(3)
    times = [(rng.random() < 0.7, number + rng.randrange(100)) for number in range(400)]
    frames = [S.write(psn, expires=time + 100) if is_write else S.clock(time)
              for psn, (is_write, time) in enumerate(times)]
    for (is_write, time), (packet,) in zip(times, shark.dissect(pcap(frames), "-2"), strict=True):
        reaching = (number for number, (writes, clock) in enumerate(times, 1)
                    if is_write and not writes and clock >= time + 100)
        assert packet.number("analysis.lease_over_in") == next(reaching, None)


def test_stream_numbers():
    regranted = F.but(token=0x3333)
    early = Flow(token=0x4444, nonce=0x5555)
    backwards = F.but(sender=F.receiver, receiver=F.sender)
    wrong_crc = F.but(token=0x6666).send(0)
    steps = [
        (F.open(), 0),
        (F.ud(), None),
        (wrong_crc.but(payload=patched(wrong_crc.payload, 41, b"?")), None),
        (F.but(token=0x6666).send(0).but(snap=39), None),
        (F.grant(), 0),
        (F.send(0).but(source_port=12345), 0),
        (F.ack(0), 0),
        (regranted.grant(), 1),
        (regranted.grant(), 1),
        (regranted.reset(), 1),
        (F.open(1), 0),
        (F.grant(1), 0),
        (F.but(nonce=0x7777).grant(), 0),
        (early.open(), 2),
        (early.send(0), 3),
        (early.grant(), 3),
        (backwards.send(0), 4),
        (backwards.response(1), 4),
        (F.but(sender_port=8000).send(0), 5),
        (F.but(sender_port=8000).ack(0), 5),
        (F.but(receiver_port=8000).open(), 6),
        (Flow(token=0x8888, nonce=0x9999).grant(), 7),
        (Flow(token=0x8888, nonce=0x9999).open(), 7),
        (F.but(token=0x6666).send(0).but(snap=40), 8),
        (F.but(receiver=F.sender).send(0), 9),
        (F.but(receiver=F.sender).ack(0), 9),
    ]
    shown = shark.dissect(pcap(frame for frame, _ in steps))
    assert [packet.number("stream") for (packet,) in shown] == [stream for _, stream in steps]


def test_merged_packets_have_their_own_analysis():
    frames = [F.send(1), merged(F.send(0), F.send(1, 1, path=0), F.send(2)), F.ack(2)]
    late, repeated, answered = shark.dissect(pcap(frames), "-2")[1]
    assert late.number("analysis.reordered") == 1
    assert repeated.number("analysis.retransmission_of") == 1
    assert answered.number("analysis.acked_in") == 3
    assert "analysis.acked_in" not in late and "analysis.retransmission" not in answered


def conforming_transfer(rng):
    """A transfer in which data is lost or rejected, and no retransmission is needless."""
    frames, verdicts = [F.open(), F.grant()], []
    for psn in range(16):
        attempts = range(rng.choice([1, 1, 2, 4]))
        frames += [F.send(psn, attempt, lag=min(psn, 3)) for attempt in attempts]
        verdicts.append(rng.choice([0, 0, 0, RNR]))
        ranges = tuple((n, n, verdict) for n, verdict in enumerate(verdicts))[-3:]
        frames.append(F.ack(psn, attempts[-1], verdict=verdicts[-1], ranges=ranges))
    return [frame.but(us=100 * number) for number, frame in enumerate(frames)]


def test_a_damaged_capture_causes_no_false_finding():
    rng = random.Random(2)
    damages = [
        lambda frames: frames[rng.randrange(len(frames)):],
        lambda frames: [frame for frame in frames if frame.source == F.sender],
        lambda frames: [frame for frame in frames if frame.source == F.receiver],
        lambda frames: [frame for frame in frames if rng.random() < 0.6],
        lambda frames: rng.sample(frames, len(frames)),
        lambda frames: rng.sample(frames, len(frames) // 2),
        lambda frames: rng.sample(frames * 2, len(frames) * 2),
        lambda frames: frames[::-1],
    ]
    cases = [damage(conforming_transfer(rng)) for damage in damages for _ in range(4)]
    findings = {"requirement", "analysis.spurious_retransmission", "analysis.shows_spurious"}
    for case, (_, packets) in zip(cases, dissect_cases(cases)):
        seen = set()
        for frame, packet in zip(case, packets):
            assert not findings & set(packet)
            is_copy = frame in seen
            seen.add(frame)
            assert ("analysis.duplicate" in packet) == is_copy
            is_repeat = frame.source == F.sender and packet.number("attempt") > 0
            assert ("analysis.retransmission" in packet) == (is_repeat and not is_copy)


def seconds_for(frames):
    capture = pcap(frames)
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    text = shark.tshark("-q", "-z", "srd,contexts", capture=capture)
    assert shark.tables(text)["SRD Contexts"][0]["Packets"] == str(len(frames))
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before


def test_long_ranges_cost_little():
    """Walking each long range would take 655 million steps."""
    count = 10_000
    sends = [F.send(psn) for psn in range(count)]
    short = F.ack(count, floor=count, ranges=((0, 0, 0),))
    long = F.ack(count, floor=count // 2, ranges=((0, 65535, 0),))
    assert seconds_for(sends + [long] * count) < 2 * seconds_for(sends + [short] * count) + 0.2


def test_derived_psns():
    frames = [F.grant(), F.send(5, lag=2), F.ack(5, floor=3, ranges=((1, 2, 0),))]
    _, (send,), (ack,) = shark.dissect(pcap(frames))
    assert send.number("packet_floor") == FIRST_PSN + 3
    assert send.number("packet_floor.relative") == ack.number("floor.relative") == 3
    assert ack.number("range.first_psn") == FIRST_PSN + 4
    assert ack.number("range.last_psn") == FIRST_PSN + 5
