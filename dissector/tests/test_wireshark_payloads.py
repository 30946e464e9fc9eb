# SPDX-License-Identifier: GPL-2.0-or-later
"""Sub-dissectors: those of sub.lua, and the C plugin probe.c."""

import pytest

import shark
from craft import Flow, Type, merged, patched, pcap

F = Flow()
TABLE_QP = 100
NAMES = ["byqp.text", "chosen.text", "guessed.text", "data.data"]
NO_STREAM = 2**32 - 1


def sub_dissectors_of(frames, *arguments):
    rows = shark.columns(pcap(frames), NAMES, "-X", "lua_script:sub.lua", *arguments)
    return [{name.split(".")[0]: text for name, text in row.items() if text} for row in rows]


def test_table_decode_as_and_heuristic():
    damaged = F.send(9, dest_qp=TABLE_QP)
    steps = [
        (F.send(0, dest_qp=TABLE_QP, body=b"to"), {"byqp": "to"}),
        (F.send(1, src_qp=TABLE_QP, body=b"from"), {"byqp": "from"}),
        (F.send(2, dest_qp=200, src_qp=TABLE_QP), {"chosen": "data"}),
        (F.send(3, body=b"magic"), {"guessed": "magic"}),
        (F.send(4, dest_qp=TABLE_QP, body=b"magic"), {"byqp": "magic"}),
        (F.send(5, dest_qp=TABLE_QP, body=b"decline"), {"data": b"decline".hex()}),
        (F.send(6, kind=Type.WRITE, dest_qp=TABLE_QP), {"byqp": "data"}),
        (F.read(7, dest_qp=TABLE_QP), {}),
        (F.response(7), {"byqp": "data"}),
        (F.ud(dest_qp=TABLE_QP), {"byqp": "data"}),
        (F.send(8, dest_qp=TABLE_QP).but(snap=42), {"byqp": "da"}),
        (damaged.but(payload=patched(damaged.payload, 41, b"?")), {}),
    ]
    shown = sub_dissectors_of([frame for frame, _ in steps], "-d", "srd.qp==200,chosen")
    assert shown == [wanted for _, wanted in steps]


def test_heuristics_first():
    frames = [F.send(0, dest_qp=TABLE_QP, body=b"magic"), F.send(1, dest_qp=TABLE_QP)]
    shown = sub_dissectors_of(frames, "-o", "srd.try_heuristic_first:TRUE")
    assert shown == [{"guessed": "magic"}, {"byqp": "data"}]


def test_a_sub_dissector_does_not_disturb_the_next_packet():
    throws = F.send(1, dest_qp=200)
    frame = merged(F.send(0, dest_qp=TABLE_QP), throws, F.send(2))
    # Four bytes are too few for Ethernet.
    script = shark.home_with() / "ethernet.lua"
    script.write_text('DissectorTable.get("srd.qp"):add(200, Dissector.get("eth_withoutfcs"))')
    script.chmod(0o644)
    (row,) = shark.columns(pcap([frame]), ["srd.stream", "_ws.malformed", "_ws.col.Info"],
                           "-X", "lua_script:sub.lua", "-X", "lua_script:ethernet.lua")
    assert row["srd.stream"] == "0,0,0" and "Ethernet" in row["_ws.malformed"]
    assert row["_ws.col.Info"].startswith("byqp | ")
    assert row["_ws.col.Info"].endswith(" | SEND PSN=+2 QP=2→1 Len=4")


def test_what_a_c_sub_dissector_is_told():
    shark.need_plugin()
    probe = shark.BUILD / "lib/srd-probe.so"
    if not probe.exists():
        pytest.skip(f"NOT TESTED: srd_payload_info_t, because {probe} needs -DSRD_TESTS=ON")
    steps = [
        (F.send(0, flags=1, immediate=9), "type=5 stream=0 qps=1:2>1 immediate=1:9 again=0 size=4"),
        (F.send(0, 1, flags=1, immediate=9),
         "type=5 stream=0 qps=1:2>1 immediate=1:9 again=1 size=4"),
        (F.send(1, 1, Type.WRITE), "type=6 stream=0 qps=1:2>1 immediate=0:0 again=0 size=4"),
        (F.send(2, body=b""), ""),
        (F.read(3), ""),
        (F.response(3), "type=8 stream=0 qps=1:1>2 immediate=0:0 again=0 size=4"),
        (F.response(3), "type=8 stream=0 qps=1:1>2 immediate=0:0 again=1 size=4"),
        (F.response(4), "type=8 stream=0 qps=0:0>0 immediate=0:0 again=0 size=4"),
        (F.read(4), ""),
        (F.ud(), f"type=9 stream={NO_STREAM} qps=1:2>1 immediate=0:0 again=0 size=4"),
    ]
    rows = shark.columns(pcap(frame for frame, _ in steps), ["srd_probe.info"], "-2",
                         home=shark.home_with(probe))
    assert [row["srd_probe.info"] for row in rows] == [wanted for _, wanted in steps]
