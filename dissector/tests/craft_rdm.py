# SPDX-License-Identifier: GPL-2.0-or-later
"""Makes EFA RDM packets. Run as a program, it writes the fuzzer's seeds."""

import ipaddress
import struct
from dataclasses import dataclass, field

from craft import Flow, Type, pcap
from shark import ROOT

SEEDS = ROOT / "fuzz/seeds/dissector"
CHOSEN_QP = 78  # The fuzz target decodes it as EFA RDM, as the tests do.
DATA = b"payload"
GID = ipaddress.ip_address("fe80::1234")
RAW_ADDR, CQ_DATA, MSG, TAGGED, RMA, ATOMIC = 1, 2, 4, 8, 16, 32
HOST_ID, DEVICE_VERSION, USER_RECV_QP, HMEM_P2P = 1, 2, 4, 8
READ_REQ, READ_NACK, CONNID = 0x80, 0x2000, 0x8000

# After libfabric's structs. A field has 4 bytes unless it says otherwise, `-` is padding, and `+`
# is where the optional headers of a REQ go.
MEDIUM = "msg_length:8 seg_offset:8"
LONGCTS = "msg_length:8 send_id credit_request"
LONGREAD = "msg_length:8 send_id read_iov_count"
RUNT = "seg_offset:8 runt_length:8"
RTA = "msg_id rma_iov_count atomic_datatype atomic_op"
RTR = "rma_iov_count msg_length:8 recv_id recv_length rma_iov +"
TYPES = {
    "CTS": (3, 0, "connid send_id recv_id recv_length:8"),
    "CTSDATA": (4, 0, "recv_id seg_length:8 seg_offset:8 connid? -? data"),
    "READRSP": (5, 0, "connid recv_id send_id seg_length:8 data"),
    "EOR": (7, 0, "send_id recv_id connid"),
    "ATOMRSP": (8, 0, "connid - recv_id seg_length:8 data"),
    "HANDSHAKE": (9, 0, "nextra_p3 extra_info connid? -? handshake"),
    "RECEIPT": (10, 0, "send_id msg_id connid"),
    "READ_NACK": (11, 0, "send_id recv_id connid"),
    "PEER_ERROR": (12, 0, "op_id ref_kind prov_errno connid"),
    "EAGER_MSGRTM": (64, MSG, "msg_id + data"),
    "EAGER_TAGRTM": (65, TAGGED, "msg_id tag:8 + data"),
    "MEDIUM_MSGRTM": (66, MSG, f"msg_id {MEDIUM} + data"),
    "MEDIUM_TAGRTM": (67, TAGGED, f"msg_id {MEDIUM} tag:8 + data"),
    "LONGCTS_MSGRTM": (68, MSG, f"msg_id {LONGCTS} + data"),
    "LONGCTS_TAGRTM": (69, TAGGED, f"msg_id {LONGCTS} tag:8 + data"),
    "EAGER_RTW": (70, RMA, "rma_iov_count rma_iov + data"),
    "LONGCTS_RTW": (71, RMA, f"rma_iov_count {LONGCTS} rma_iov + data"),
    "SHORT_RTR": (72, RMA, RTR),
    "LONGCTS_RTR": (73, RMA, RTR),
    "WRITE_RTA": (74, ATOMIC, f"{RTA} - rma_iov + data"),
    "FETCH_RTA": (75, ATOMIC, f"{RTA} recv_id rma_iov + data"),
    "COMPARE_RTA": (76, ATOMIC, f"{RTA} recv_id rma_iov + data"),
    "LONGREAD_MSGRTM": (128, MSG, f"msg_id {LONGREAD} + read_iov"),
    "LONGREAD_TAGRTM": (129, TAGGED, f"msg_id {LONGREAD} tag:8 + read_iov"),
    "LONGREAD_RTW": (130, RMA, f"rma_iov_count {LONGREAD} rma_iov + read_iov"),
    "DC_EAGER_MSGRTM": (133, MSG, "msg_id send_id - + data"),
    "DC_EAGER_TAGRTM": (134, TAGGED, "msg_id send_id - tag:8 + data"),
    "DC_MEDIUM_MSGRTM": (135, MSG, f"msg_id send_id - {MEDIUM} + data"),
    "DC_MEDIUM_TAGRTM": (136, TAGGED, f"msg_id send_id - {MEDIUM} tag:8 + data"),
    "DC_LONGCTS_MSGRTM": (137, MSG, f"msg_id {LONGCTS} + data"),
    "DC_LONGCTS_TAGRTM": (138, TAGGED, f"msg_id {LONGCTS} tag:8 + data"),
    "DC_EAGER_RTW": (139, RMA, "rma_iov_count send_id - rma_iov + data"),
    "DC_LONGCTS_RTW": (140, RMA, f"rma_iov_count {LONGCTS} rma_iov + data"),
    "DC_WRITE_RTA": (141, ATOMIC, f"{RTA} send_id rma_iov + data"),
    "RUNTCTS_MSGRTM": (142, MSG, f"msg_id {LONGCTS} {RUNT} + data"),
    "RUNTCTS_TAGRTM": (143, TAGGED, f"msg_id {LONGCTS} {RUNT} tag:8 + data"),
    "RUNTCTS_RTW": (144, RMA, f"rma_iov_count {LONGCTS} {RUNT} rma_iov + data"),
    "RUNTREAD_MSGRTM": (145, MSG, f"msg_id {LONGREAD} {RUNT} + read_iov data"),
    "RUNTREAD_TAGRTM": (146, TAGGED, f"msg_id {LONGREAD} {RUNT} tag:8 + read_iov data"),
    "RUNTREAD_RTW": (147, RMA, f"rma_iov_count {LONGREAD} {RUNT} rma_iov + read_iov data"),
}
# All differ, so that a field read from another's place shows.
VALUES = {
    "connid": 0xC0C1C2C3, "send_id": 11, "recv_id": 12, "msg_id": 13, "credit_request": 14,
    "recv_length": 15, "op_id": 16, "prov_errno": 17, "ref_kind": 1, "atomic_datatype": 6,
    "atomic_op": 18, "rma_iov_count": 2, "read_iov_count": 3, "nextra_p3": 5,
    "seg_length": len(DATA), "seg_offset": 1 << 33, "runt_length": 1 << 34, "msg_length": 1 << 35,
    "tag": 0xA0A1A2A3A4A5A6A7, "cq_data": 0xB0B1B2B3B4B5B6B7, "host_id": 0xD0D1D2D3D4D5D6D7,
    "device_version": 0xEFA1, "user_recv_qpn": 19, "user_recv_qkey": 20, "p2p_supported": 1,
    "raw_addr.size": 36, "raw_addr.qpn": 21, "raw_addr.connid": 0xE0E1E2E3, "extra_info": 0x20B,
}


@dataclass
class Packet:
    name: str
    values: dict
    body: bytes = b""
    shown: dict = field(default_factory=dict)  # From a field's name to its numbers, in order.

    def put(self, name, size=4, value=None):
        value = self.values[name] if value is None else value
        self.body += value.to_bytes(size, "little")
        self.shown.setdefault(name, []).append(value)

    def pad(self, size):
        self.body += b"\xee" * size

    def put_raw_addr(self):
        self.put("raw_addr.size")
        end = len(self.body) + self.values["raw_addr.size"]
        self.body += GID.packed
        self.put("raw_addr.qpn", 2)
        self.pad(2)
        self.put("raw_addr.connid")
        self.body = self.body[:end].ljust(end, b"\0")

    def put_req_options(self, flags):
        if flags & RAW_ADDR:
            self.put_raw_addr()
        if flags & CQ_DATA:
            self.put("cq_data", 8)
        if flags & CONNID:
            self.put("connid")

    def put_handshake_options(self, flags):
        if flags & HOST_ID:
            self.put("host_id", 8)
        if flags & DEVICE_VERSION:
            self.put("device_version")
            self.pad(4)
        if flags & USER_RECV_QP:
            self.put("user_recv_qpn")
            self.put("user_recv_qkey")
        if flags & HMEM_P2P:
            self.put("p2p_supported", 1)
            self.pad(7)

    def put_word(self, word, flags):
        name, _, size = word.removesuffix("?").partition(":")
        if word.endswith("?") and not flags & CONNID:
            return
        if name == "-" or name == "connid" and not flags & CONNID:
            self.pad(4)
        elif name == "+":
            self.put_req_options(flags)
        elif name == "handshake":
            self.put_handshake_options(flags)
        elif name == "extra_info":
            for number in range(self.values["nextra_p3"] - 3):
                self.put(name, 8, self.values[name] + number)
        elif name.endswith("_iov"):
            for _ in range(self.values[f"{name}_count"]):
                for member in "addr", "len", "key":
                    self.put(f"{name}.{member}", 8, (1 << 40) + len(self.body))
        elif name == "data":
            self.body += DATA
            self.shown["data_length"] = [len(DATA)]
        else:
            self.put(name, int(size or 4))


def packet(name, options=0, **values):
    number, flags, layout = TYPES[name]
    made = Packet(name, {**VALUES, **values})
    made.put("type", 1, number)
    made.put("version", 1, 4)
    made.put("flags", 2, flags | options)
    for word in layout.split():
        made.put_word(word, options)
    return made


def every_option(name):
    if "+" in TYPES[name][2]:
        return CONNID | RAW_ADDR | CQ_DATA | READ_NACK
    return CONNID | {"CTS": READ_REQ,
                     "HANDSHAKE": HOST_ID | DEVICE_VERSION | USER_RECV_QP | HMEM_P2P}.get(name, 0)


# Each has that expert finding and no other.
FAULTY = [
    ("truncated", b"\x40"),
    ("truncated", packet("CTS").body[:-1]),
    ("truncated", struct.pack("<BBHI", 70, 4, RMA, 2**32 - 1) + DATA),
    ("truncated", struct.pack("<BBHII", 64, 4, MSG | RAW_ADDR, 0, 2**32 - 1) + DATA),
    ("unknown_version", b"\x40\x05" + packet("EAGER_MSGRTM").body[2:]),
    ("unknown_type", b"\x06\x04\x00\x00" + DATA),
    ("bad_nextra_p3", packet("HANDSHAKE", nextra_p3=2).body),
    ("bad_flags", packet("EOR", MSG).body),
    ("bad_flags", struct.pack("<BBHI", 64, 4, 0, 0) + DATA),
    ("bad_raw_addr", packet("EAGER_MSGRTM", RAW_ADDR, **{"raw_addr.size": 23}).body),
    ("bad_seg_length", packet("CTSDATA", seg_length=len(DATA) + 1).body),
    ("overrun", packet("MEDIUM_MSGRTM", seg_offset=10, msg_length=9 + len(DATA)).body),
    ("overrun", packet("MEDIUM_MSGRTM", seg_offset=2**64 - 1).body),
    ("overrun", packet("RUNTCTS_MSGRTM", seg_offset=0, runt_length=len(DATA) - 1).body),
    ("overrun", packet("RUNTCTS_MSGRTM", runt_length=VALUES["msg_length"] + 1).body),
    ("trailing", packet("RECEIPT").body + b"\0"),
]
FINDINGS = {"cut", *(finding for finding, _ in FAULTY)}


def sends(bodies, **fields):
    return [Flow().send(psn, body=body, **fields) for psn, body in enumerate(bodies)]


def seeds():
    small = [packet(name, rma_iov_count=1, read_iov_count=1).body for name in TYPES]
    full = [packet(name, every_option(name)).body
            for name in ("CTS", "CTSDATA", "HANDSHAKE", "EAGER_TAGRTM", "RUNTREAD_RTW")]
    odd = [Flow().send(50, body=full[2], dest_qp=CHOSEN_QP).but(snap=60),
           Flow().send(51, kind=Type.WRITE, dest_qp=CHOSEN_QP)]
    return {
        "efa-rdm-baseline.pcap": pcap(sends(body for body in small if body[0] < 128)),
        "efa-rdm-extra.pcap": pcap(sends(body for body in small if body[0] >= 128)),
        "efa-rdm-options.pcap": pcap(sends(full, dest_qp=CHOSEN_QP) + odd),
        "efa-rdm-faults.pcap": pcap(sends((body for _, body in FAULTY), dest_qp=CHOSEN_QP)),
    }


if __name__ == "__main__":
    for seed, content in seeds().items():
        (SEEDS / seed).write_bytes(content)
