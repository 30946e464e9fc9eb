# SPDX-License-Identifier: GPL-2.0-or-later
"""EFA RDM in crafted packets: every type, option and finding, and what the heuristic leaves."""

import random
import subprocess

import craft_rdm as rdm
import shark
from craft import Flow, Type, merged, pcap
from craft_rdm import FINDINGS

F = Flow()
HEADER = 40  # Of a SEND.
IOVS = [f"{kind}_iov.{member}" for kind in ("rma", "read") for member in ("addr", "len", "key")]
NUMBERS = ["type", "version", "flags", "data_length", *rdm.VALUES, *IOVS]
FLAGS = {"connid": rdm.CONNID, "raw_addr": rdm.RAW_ADDR, "cq_data": rdm.CQ_DATA, "msg": rdm.MSG,
         "tagged": rdm.TAGGED, "rma": rdm.RMA, "atomic": rdm.ATOMIC, "read_nack": rdm.READ_NACK,
         "read_req": rdm.READ_REQ, "host_id": rdm.HOST_ID, "device_version": rdm.DEVICE_VERSION,
         "user_recv_qp": rdm.USER_RECV_QP, "hmem_p2p": rdm.HMEM_P2P}
EXTRAS = """rdma_read delivery_complete constant_header_length connid_header runt rdma_write
    read_nack user_recv_qp unsolicited_write_recv peer_error""".split()


def subsets(flags):
    return [part for part in range(flags + 1) if part & flags == part]


def well_formed_packets():
    return [*(rdm.packet(name, options) for name in rdm.TYPES
              for options in subsets(rdm.every_option(name))),
            *(rdm.packet("HANDSHAKE", extra_info=1 << bit) for bit in range(len(EXTRAS))),
            rdm.packet("HANDSHAKE", rdm.CONNID, nextra_p3=3),
            rdm.packet("LONGREAD_RTW", rma_iov_count=0, read_iov_count=0),
            rdm.packet("EAGER_MSGRTM", rdm.RAW_ADDR | rdm.CQ_DATA, **{"raw_addr.size": 24}),
            rdm.packet("MEDIUM_MSGRTM", seg_offset=10, msg_length=10 + len(rdm.DATA))]


def dissect(frames):
    names = [*NUMBERS, *FINDINGS, "raw_addr.gid", *(f"flags.{name}" for name in FLAGS),
             *(f"extra_info.{name}" for name in EXTRAS)]
    names = [f"efa_rdm.{name}" for name in names] + ["data.data", "_ws.col.Info", "_ws.malformed"]
    rows = shark.columns(pcap(frames), names, "-d", f"srd.qp=={rdm.CHOSEN_QP},efa_rdm")
    assert len(rows) == len(frames)
    assert not any("Malformed Packet" in row["_ws.malformed"] for row in rows), "an exception"
    return [{name.removeprefix("efa_rdm."): text for name, text in row.items() if text}
            for row in rows]


def bits(row, prefix):
    return {name.removeprefix(prefix): text in ("1", "True") for name, text in row.items()
            if name.startswith(prefix)}


def test_every_type_with_every_set_of_options():
    packets = well_formed_packets()
    for packet, row in zip(packets, dissect(rdm.sends(packet.body for packet in packets))):
        shown = {name: [int(text, 0) for text in row[name].split(",")]
                 for name in NUMBERS if name in row}
        assert shown == packet.shown, packet.name
        assert not FINDINGS & set(row)
        assert row["_ws.col.Info"].split(": ")[1].split()[0] == packet.name
        assert row.get("data.data") == (rdm.DATA.hex() if "data_length" in shown else None)
        assert row.get("raw_addr.gid") == (str(rdm.GID) if "raw_addr.size" in shown else None)
        flags = [FLAGS[name] for name, is_set in bits(row, "flags.").items() if is_set]
        assert [sum(flags)] == shown["flags"]
        for word in shown.get("extra_info", [])[:1]:
            assert bits(row, "extra_info.") == {name: bool(word >> bit & 1)
                                                for bit, name in enumerate(EXTRAS)}


def test_each_finding_shows_by_decode_as_and_stops_the_heuristic():
    bodies = [body for _, body in rdm.FAULTY]
    rows = dissect(rdm.sends(bodies, dest_qp=rdm.CHOSEN_QP) + rdm.sends(bodies))
    for (finding, body), chosen, guessed in zip(rdm.FAULTY, rows, rows[len(bodies):]):
        assert FINDINGS & set(chosen) == {finding}, body.hex()
        assert chosen["_ws.col.Info"].endswith((" [Malformed]", ": Unknown"))
        assert "type" not in guessed and guessed["data.data"] == body.hex()


def test_a_short_packet_is_at_fault_and_a_short_capture_is_not():
    cut, short = [], []
    for name in "HANDSHAKE", "RUNTREAD_RTW":
        body = rdm.packet(name, rdm.every_option(name)).body
        for size in range(1, len(body.removesuffix(rdm.DATA))):
            cut.append(F.send(0, body=body, dest_qp=rdm.CHOSEN_QP).but(snap=HEADER + size))
            short.append(F.send(1, body=body[:size], dest_qp=rdm.CHOSEN_QP))
    assert ([FINDINGS & set(row) for row in dissect(cut + short)]
            == [{"cut"}] * len(cut) + [{"truncated"}] * len(short))


def test_only_sends_are_taken_and_summed_up():
    body = rdm.packet("MEDIUM_TAGRTM", tag=0xAB, msg_length=100, seg_offset=50).body
    eor = rdm.packet("EOR").body
    others = [frame for qp in (1, rdm.CHOSEN_QP) for frame in (
        F.send(qp + 10, kind=Type.WRITE, body=body, dest_qp=qp), F.ud(body=body, dest_qp=qp),
        F.read(qp + 11, extent=len(body), dest_qp=qp), F.response(qp + 11, body=body))]
    two, cut, *rest = dissect([merged(*rdm.sends([eor, eor])),
                               F.send(2, body=body).but(snap=HEADER + len(body) - 2), *others])
    assert two["_ws.col.Info"].count(": EOR SendID=11 RecvID=12") == 2
    assert ": MEDIUM_TAGRTM Tag=0xab MsgID=13 MsgLen=100 Offset=50 Data=7" in cut["_ws.col.Info"]
    assert not FINDINGS & set(cut)
    assert not any("type" in row for row in rest)


def test_the_heuristic_claims_no_other_payload():
    generator = random.Random(1)
    bodies = [generator.randbytes(generator.randrange(1, 64)) for _ in range(1000)]
    bodies += [bytes([byte]) * 24 for byte in range(256)]
    bodies += [bytes((first + step) % 256 for step in range(24)) for first in range(256)]
    shark.need_plugin()
    captures = sorted((shark.ROOT / "captures").glob("**/*.pcap*"))
    joined = subprocess.run(["mergecap", "-a", "-I", "none", "-w", "-", *captures, "-"],
                            input=pcap(rdm.sends(bodies)), capture_output=True, check=True).stdout
    rows = shark.columns(joined, ["efa_rdm.type"], "-Y", 'srd.type == "SEND"')
    assert len(rows) > len(bodies) and not any(row["efa_rdm.type"] for row in rows)


def test_the_fuzzers_seeds_are_up_to_date():
    for name, content in rdm.seeds().items():
        assert (rdm.SEEDS / name).read_bytes() == content, "run dissector/tests/craft_rdm.py"
