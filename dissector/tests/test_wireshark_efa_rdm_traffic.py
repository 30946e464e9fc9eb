# SPDX-License-Identifier: GPL-2.0-or-later
"""EFA RDM as the real libfabric sends it, recorded under `srdlab exec`."""

import os
import re
import shutil
import socket
import subprocess
from dataclasses import dataclass, field

import pytest

import shark
from craft import Type
from craft_rdm import FINDINGS, TYPES

SRDLAB = shark.BUILD / "bin/srdlab"
WORKLOAD = shark.BUILD / "bin/efa-rdm-workload"
PAIR = shark.ROOT / "conformance/tests/programs/pair.sh"
NAMES = {number: name for name, (number, _, _) in TYPES.items()}
NUMBERS = [
    "srd.type", "srd.analysis.verdict", "srd.address", "srd.rkey", "srd.extent", "srd.src_qp",
    *(f"efa_rdm.{name}" for name in """type msg_id send_id recv_id connid tag cq_data msg_length
      seg_offset data_length atomic_datatype atomic_op rma_iov.addr rma_iov.len rma_iov.key
      read_iov.addr read_iov.len read_iov.key raw_addr.qpn raw_addr.connid""".split())]
TEXTS = ["ip.src", "ip.dst", "srd.analysis.retransmission", "efa_rdm.raw_addr.gid",
         "_ws.malformed", *(f"efa_rdm.{name}" for name in FINDINGS)]
QUICK = {"RX_SIZE": 256, "TX_SIZE": 256}  # Most of a run goes to making buffers.
ACCEPTED = 0
FI_UINT64, FI_SUM, FI_CSWAP = 7, 2, 12
TAG, UNUSED_TAG, CQ_DATA = 0x7A6, 1, 0xDA7A  # Of workload.c.


def record(folder, command, **settings):
    """The command's output, and each SEND and READ that was accepted."""
    shark.need_plugin()
    for program in SRDLAB, command[0]:
        if not shutil.which(program):
            pytest.skip(f"NOT TESTED: real EFA RDM traffic, because {program} is missing")
    path = folder / "run.pcap"
    settings = {f"FI_EFA_{name}": str(value) for name, value in {**QUICK, **settings}.items()}
    # On a card with RDMA write, a newer libfabric sends none of the RTW packets.
    done = subprocess.run([SRDLAB, "exec", "--without", "rdma-write", "--pcap", path, "--",
                           "timeout", "100", *command],
                          env={**os.environ, **settings}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = shark.columns(path.read_bytes(), NUMBERS + TEXTS, "-2", "-Y",
                         'srd.type == "SEND" || srd.type == "READ"')
    packets = [{re.sub(r"^efa_rdm\.", "", name): int(text, 0) if name in NUMBERS else text
                for name, text in row.items() if text} for row in rows]
    for packet in packets:
        assert not {"_ws.malformed", *FINDINGS} & set(packet), packet
        assert ("type" in packet) == (packet["srd.type"] == Type.SEND), packet
        packet["name"] = NAMES.get(packet.get("type"), "READ")
    check_addresses(packets)
    # The capture may end before the last verdict.
    return done.stdout, [packet for packet in packets if "srd.analysis.retransmission" not in packet
                         and packet.get("srd.analysis.verdict", ACCEPTED) == ACCEPTED]


def check_addresses(packets):
    connids = {}
    for packet in packets:
        if "raw_addr.gid" in packet:
            assert packet["raw_addr.gid"] == "::ffff:" + packet["ip.src"]
            assert packet["raw_addr.qpn"] == packet["srd.src_qp"]
        if connid := packet.get("connid") or packet.get("raw_addr.connid"):
            assert connids.setdefault(packet["ip.src"], connid) == connid
    assert len(set(connids.values())) == 2


@dataclass
class Transfer:
    request: dict
    ids: dict = field(default_factory=dict)
    segments: list = field(default_factory=list)

    def add(self, packet):
        for name in "send_id", "recv_id":
            if name in packet:
                assert self.ids.setdefault(name, packet[name]) == packet[name], (self, packet)
        if packet["name"] == "READ":
            assert packet["srd.rkey"] == self.request["read_iov.key"]
            offset = packet["srd.address"] - self.request["read_iov.addr"]
            self.segments.append((offset, packet["srd.extent"]))
        elif "data_length" in packet and packet["name"] != "ATOMRSP":
            self.segments.append((packet.get("seg_offset", 0), packet["data_length"]))

    def size(self):
        """Checks that the segments neither overlap nor leave a gap."""
        end = 0
        for offset, length in sorted(self.segments):
            assert offset == end, self
            end += length
        assert self.request.get("msg_length", end) == self.request.get("read_iov.len", end) == end
        return end


def transfers_of(packets):
    """An end does one at a time, so a packet belongs to its requester's latest."""
    transfers, latest = [], {}
    for packet in packets:
        name, source, destination = packet["name"], packet["ip.src"], packet["ip.dst"]
        if name == "HANDSHAKE":
            continue
        if re.search("RT[MWRA]$", name):
            previous = latest[source].request if source in latest else {}
            if "seg_offset" not in packet or previous.get("msg_id") != packet["msg_id"]:
                latest[source] = Transfer(packet)
                transfers.append(latest[source])
            requester = source
        elif name == "CTSDATA" and source in latest:
            requester = source
        else:
            requester = destination
        # fi_read() by RDMA has no request.
        if name != "READ" or requester in latest:
            latest[requester].add(packet)
    return transfers


@pytest.mark.parametrize("mode, uses_reads, wanted", [
    ("msg", 0, "EAGER_MSGRTM MEDIUM_MSGRTM LONGCTS_MSGRTM CTS CTSDATA"),
    ("tagged", 1, "EAGER_TAGRTM MEDIUM_TAGRTM LONGREAD_TAGRTM READ EOR")], ids=["cts", "reads"])
def test_fi_pingpong(tmp_path, mode, uses_reads, wanted):
    if not shutil.which("fi_pingpong"):
        pytest.skip("NOT TESTED: real EFA RDM traffic, because fi_pingpong is missing")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    # One that can choose a fabric would otherwise take efa-direct, which has no RDM headers.
    usage = subprocess.run(["fi_pingpong", "-h"], capture_output=True, text=True).stderr
    fabric = "-f efa" if "-f <fabric>" in usage else ""
    command = f"fi_pingpong -p efa {fabric} -e rdm -c -I 2 -m {mode}"
    output, packets = record(
        tmp_path, [PAIR, port, f"{command} -B {port}", f"{command} -P {port} 127.0.0.1"],
        USE_DEVICE_RDMA=uses_reads)
    assert {packet["name"] for packet in packets} == {"HANDSHAKE", *wanted.split()}
    sizes = sorted(int(number) << {"": 0, "k": 10, "m": 20}[unit]
                   for number, unit in re.findall(r"^(\d+)([km]?) +2 +=2", output, re.MULTILINE))
    assert sizes[-1] == 1 << 20
    for source in {packet["ip.src"] for packet in packets}:
        sent = [each for each in transfers_of(packets) if each.request["ip.src"] == source]
        # Both ends print each size, and each sends it twice. A closing "fin" follows.
        assert [each.size() for each in sent] == [*sizes, len(b"fin\0")]
        assert [each.request["msg_id"] for each in sent] == list(range(len(sent)))


def check_request(request, operation, size, target):
    kind = {"send": "MSGRTM", "tagged": "TAGRTM", "write": "RTW", "read": "RTR",
            "atomic": "WRITE_RTA", "fetch": "FETCH_RTA", "compare": "COMPARE_RTA"}[operation]
    assert request["name"].endswith(kind)
    if operation == "tagged":
        assert (request["tag"], request["cq_data"]) == (TAG, CQ_DATA)
    if not kind.endswith("RTM"):
        assert [request["rma_iov.addr"], request["rma_iov.key"]] == target
        assert request["rma_iov.len"] == size
    if kind.endswith("RTA"):
        assert request["atomic_datatype"] == FI_UINT64
        assert request["atomic_op"] == (FI_CSWAP if operation == "compare" else FI_SUM)


@pytest.mark.parametrize("uses_reads, lacks", [
    (0, "EOR|.*(LONG|RUNT)READ.*"), (1, "READRSP|.*RTR|.*LONGCTS_...RTM")], ids=["cts", "reads"])
def test_every_operation(tmp_path, uses_reads, lacks):
    output, packets = record(tmp_path, [WORKLOAD], USE_DEVICE_RDMA=uses_reads, RUNT_SIZE=20000,
                             INTER_MIN_READ_MESSAGE_SIZE=65537, ENABLE_SHM_TRANSFER=0)
    packets = [packet for packet in packets if packet.get("tag") != UNUSED_TAG]
    lacks += "|READ_NACK|PEER_ERROR|RUNTCTS.*|RUNTREAD_RTW"  # libfabric sends none of these here.
    assert ({packet["name"] for packet in packets} - {"READ"}
            == {name for name in TYPES if not re.fullmatch(lacks, name)})
    (_, *target), *asked = [line.split() for line in output.splitlines()]
    asked = [words for words in asked if not (uses_reads and words[0] == "read")]
    for transfer, (operation, size, is_dc) in zip(transfers_of(packets), asked, strict=True):
        request = transfer.request
        check_request(request, operation, int(size), list(map(int, target)))
        # A comparison carries the values to compare with, too.
        assert transfer.size() == int(size) * (2 if operation == "compare" else 1)
        assert request["name"].startswith("DC_") == (is_dc == "1") or "READ" in request["name"]
        assert len(set(transfer.ids.values())) == len(transfer.ids), "equal ids prove nothing"
