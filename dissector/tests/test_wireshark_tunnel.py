# SPDX-License-Identifier: GPL-2.0-or-later
"""The tunnel's messages, and the packets inside them."""

import pytest

import craft_tunnel as t
import shark
from craft import Type, merged, patched, pcap
from craft_tunnel import V4, V6, VECTORS

MASKS = {"flags": 0x01, "mode": 0x07}
FIELDS = ["type", "flags", "mtu", "mode", "lag", "flow", "sequence"]


def rows_of(frames, names, *arguments):
    """Names that begin with a dot are the tunnel's own."""
    full = [f"srd_tunnel{name}" if name[0] == "." else name for name in names]
    return [{name.lstrip("."): text for name, text in zip(names, row.values()) if text}
            for row in shark.columns(pcap(frames), full, *arguments)]


def test_the_vectors():
    names = [f".{name}" for name in [*FIELDS, "malformed.cause", "reserved_set", "wrong_address"]]
    rows = rows_of(t.vector_frames(), [*names, "frame.protocols", "_ws.malformed"],
                   "-o", "srd_tunnel.dissect_repeats:TRUE")
    for vector, row in zip(VECTORS, rows, strict=True):
        name, layers = vector["name"], row["frame.protocols"].partition("srd_tunnel")[2]
        if not vector["hex"]:  # An empty body is offered to no sub-dissector.
            continue
        assert row.get("malformed.cause") == vector.get("error"), name
        assert "wrong_address" not in row, name
        assert (":ip" in layers) == (vector.get("fields", {}).get("type") in ("0x4", "0x5")), name
        if "fields" in vector:
            assert {field: hex(int(row[field], 0) & MASKS.get(field, -1))
                    for field in FIELDS if field in row} == vector["fields"], name
            assert ("reserved_set" not in row) == vector["canonical"], name
            assert "_ws.malformed" not in row or name.startswith("unchecked"), name


def test_a_cut_message_gets_its_own_cause_or_none():
    cases = [(vector, frame.but(snap=40 + size))
             for vector, frame in zip(VECTORS, t.vector_frames())
             for size in range(1, min(60, len(vector["hex"]) // 2))]
    rows = rows_of([frame for _, frame in cases], [".malformed.cause", ".cut", ".wrong_address"])
    for (vector, frame), row in zip(cases, rows, strict=True):
        assert row.get("malformed.cause") in (None, vector.get("error")), vector["name"]
        assert ("cut" in row) == (frame.snap < 52 and vector.get("error") != "short")
        assert "wrong_address" not in row


def test_only_a_send_to_the_tunnels_qp_and_key_is_a_message():
    others = [{"qkey": t.QKEY ^ 1}, {"dest_qp": 1, "src_qp": t.QP}, {"flags": 1},
              {"kind": Type.WRITE}]
    frames = [t.send(V4, psn, t.hello(), **fields) for psn, fields in enumerate([{}, *others])]
    frames.append(V4.ud(dest_qp=t.QP, qkey=t.QKEY, body=t.hello()))
    assert rows_of(frames, [".type"]) == [{"type": "1"}] + [{}] * 5


def test_every_byte_of_an_inner_address_is_compared():
    frames = [t.send(V4, 0, t.ordered(t.inner(V6))), t.send(V6, 0, t.ordered(t.inner(V4)))]
    for context, offsets in (V4, range(12, 20)), (V6, range(8, 40)):
        frames += [t.send(context, at, t.ordered(patched(t.inner(context), at, b"\x77")))
                   for at in offsets]
    assert [len(row) for row in rows_of(frames, [".wrong_address"])] == [1] * 42


def test_a_wrong_address_does_not_disturb_the_next_packet_of_a_datagram():
    wrong, right = (t.ordered(t.inner(context)) for context in (t.back(V4), V4))
    frame = merged(t.send(V4, 0, wrong), t.send(V4, 1, right), t.send(V4, 1, right, 1))
    (row,) = rows_of([frame], ["_ws.col.Info", "tcp.srcport", ".repeat_of"], "-2")
    assert ["Wrong address" in part for part in row["_ws.col.Info"].split(" | ")] == [1, 0, 0]
    assert (row["tcp.srcport"], row["repeat_of"]) == ("40000,40000", "1")


def conversation(there):
    """SRD sends the first data again, and once more after an RNR. TCP sends the second again."""
    back, ports = t.back(there), (5001, 40000)
    first = t.ordered(t.inner(there, b"over "), 1, 2)
    second = t.inner(there, b"SRD", seq=6)
    return [
        t.send(there, 0, t.ordered(t.inner(there, seq=0, ack=0, flags=t.SYN))),
        t.send(back, 0, t.ordered(t.inner(back, ports=ports, seq=0, flags=t.SYN | t.ACK))),
        t.send(there, 1, t.ordered(t.inner(there), 1, 1)),
        t.send(there, 2, first), t.send(there, 2, first, 1), t.send(there, 3, first),
        t.send(there, 4, t.ordered(second, 1, 3)),
        t.send(there, 5, t.ordered(second, 1, 4)).but(us=10**6),
    ]


@pytest.mark.parametrize("context, passes", [(V4, ()), (V6, ("-2",))])
def test_tcp_sees_only_its_own_retransmissions(context, passes):
    rows = rows_of(conversation(context), ["tcp.len", "tcp.analysis.retransmission", ".repeat_of"],
                   *passes)
    assert [row.get("tcp.len") for row in rows] == ["0", "0", "0", "5", None, None, "3", "3"]
    assert [row.get("repeat_of") for row in rows] == [None] * 4 + ["4"] * 2 + [None] * 2
    assert ["tcp.analysis.retransmission" in row for row in rows] == [False] * 7 + [True]


def test_follow_stream():
    text = shark.tshark("-q", "-z", "follow,tcp,ascii,0", capture=pcap(conversation(V4)))
    assert "Node 0: 192.0.2.1:40000\nNode 1: 192.0.2.2:5001\n5\nover \n3\nSRD\n===" in text


def test_an_unordered_packet_is_a_repeat_only_under_its_own_psn():
    message = t.unordered(t.inner(V4, b"x", t.UDP))
    frames = [t.send(V4, 0, message), t.send(V4, 0, message, 1), t.send(V4, 1, message)]
    assert [row["udp.dstport"] for row in rows_of(frames, ["udp.dstport"])] == [
        "7380,5001", "7380", "7380,5001"]
