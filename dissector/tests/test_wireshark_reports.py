# SPDX-License-Identifier: GPL-2.0-or-later
"""The statistics and the profile."""

import csv
import re

import shark
from craft import RNR, Flow, Frame, pcap

F = Flow()
OTHER = Flow(token=0xABC, sender="2001:db8::1", receiver="2001:db8::2", sender_port=8000)
# Each frame, and the colouring rule that it gets.
STEPS = [
    (F.open(), "SRD opening"),
    (F.grant(), "SRD opening"),
    (F.send(1), "SRD lost"),
    (F.send(0), "SRD"),
    (F.send(0), "SRD duplicate"),
    (F.ack(0, hold_ns=50_000), "SRD reply"),
    (F.send(1, 1), "SRD retransmission"),
    (F.ack(1, 1, verdict=RNR), "SRD rejection"),
    (F.send(0, 1), "SRD spurious retransmission"),
    (F.send(3), "SRD"),
    (F.send(3, 1), "SRD spurious retransmission"),
    (F.ack(3), "SRD reply"),
    (OTHER.send(0, flags=0x80), "SRD violation"),
    (OTHER.reset(), "SRD reset"),
    (Frame(b"junk"), "SRD malformed"),
    (F.ud(), "SRD"),
]
CAPTURE = pcap(frame for frame, _ in STEPS)
PROFILE = shark.ROOT / "dissector/profile"
BOTH = ("-q", "-z", "srd,contexts", "-z", "srd,paths")


def test_statistics():
    tables = shark.tables(shark.tshark(*BOTH, capture=CAPTURE))
    first, second = tables["SRD Contexts"]
    assert first == {
        "Stream": "0", "Sender": "192.0.2.1:7373", "Receiver": "192.0.2.2:7373",
        "Token": "0x0000000000001111", "Packets": "12", "Data packets": "6",
        "Body (MB)": "0.000024", "Retransmissions": "3", "Spurious": "2", "Duplicates": "1",
        "Reordered": "1", "Rejected": "1", "Resets": "0", "Violations": "0", "RTT samples": "4",
        "Min RTT (us)": "100.0", "Mean RTT (us)": "137.5", "Max RTT (us)": "200.0"}
    wanted = {"Sender": "[2001:db8::1]:8000", "Packets": "2", "Resets": "1", "Violations": "1"}
    assert wanted.items() <= second.items()

    names = ["Stream", "UDP port", "Path", "Transmissions", "Body (MB)", "Retransmissions",
             "Sent again", "RTT samples", "Mean RTT (us)"]
    assert [[float(row[name]) for name in names] for row in tables["SRD Paths"]] == [
        [0, 50000, 0, 2, 4e-6, 0, 1, 2, 125],
        [0, 50001, 1, 2, 8e-6, 1, 1, 0, 0],
        [0, 50002, 2, 1, 4e-6, 1, 0, 1, 100],
        [0, 50003, 3, 1, 4e-6, 0, 1, 1, 200],
        [0, 50004, 4, 1, 4e-6, 1, 0, 0, 0],
        [1, 50000, 0, 1, 4e-6, 0, 0, 0, 0],
    ]
    assert shark.tables(shark.tshark("-2", *BOTH, capture=CAPTURE)) == tables


def test_statistics_take_a_filter():
    tables = shark.tables(shark.tshark("-q", "-z", "srd,contexts,srd.stream==1",
                                       "-z", "srd,paths,srd.analysis.port==50002", capture=CAPTURE))
    assert [row["Stream"] for row in tables["SRD Contexts"]] == ["1"]
    # The retransmission on path 2 also counts against path 1.
    rows = [(row["Path"], row["Transmissions"], row["Sent again"]) for row in tables["SRD Paths"]]
    assert rows == [("2", "1", "0"), ("1", "0", "1")]


def test_profile_colours():
    rows = shark.columns(CAPTURE, ["frame.coloring_rule.name"], "-C", "SRD", "-2", "--color")
    assert [row["frame.coloring_rule.name"] for row in rows] == [rule for _, rule in STEPS]


def test_profile_columns():
    lines = shark.tshark("-C", "SRD", "-2", "-T", "tabs", capture=CAPTURE).splitlines()
    lost, send, ack = ([cell.strip() for cell in lines[index].split("\t")][-7:]
                       for index in (2, 3, 5))
    assert lost == ["SRD", "0", "1", "", "4", "", "[Lost] SEND PSN=+1 QP=2→1 Len=4"]
    assert send[:-1] == ["SRD", "0", "0", "", "4", "6"]
    assert ack[:-1] == ["SRD", "0", "0", "0.000150000", "4", ""]


def test_every_column_has_a_width():
    preferences, recent = ((PROFILE / name).read_text() for name in ("preferences", "recent"))
    formats = re.findall(r'"(%[\w:.| ]+?)(?::0:R)?"', preferences)
    assert formats == re.findall(r'(%[\w:.| ]+)"?, \d+', recent) and formats


def test_profile_graphs():
    """tshark does not read the graphs, so their filters and fields go to its own io,stat."""
    graphs = csv.reader((PROFILE / "io_graphs").read_text().splitlines()[1:])
    measures = [shown if axis == "Packets" else axis.replace("Y Field", field) + shown
                for _, _, shown, _, _, axis, field, _, _ in graphs]
    text = shark.tshark("-2", "-q", "-z", ",".join(["io,stat,0", *measures]), capture=CAPTURE)
    (row,) = [line for line in text.splitlines() if "<>" in line]
    cells = re.findall(r"[\d.]+", row)[2:]
    goodput, rtt, retransmissions, _, lost, _, in_flight = map(float, cells)
    assert (goodput, retransmissions, lost, in_flight) == (8, 3, 1, 4)
    assert abs(rtt - 137.5e-6) < 1e-6


def test_profile_buttons():
    text = (PROFILE / "dfilter_buttons").read_text()
    filters = re.findall(r'^"TRUE","[^"]+","([^"]+)"', text, re.MULTILINE)
    rows = shark.columns(CAPTURE, ["frame.number"], "-2", "-Y", " || ".join(filters))
    assert [int(row["frame.number"]) for row in rows] == [3, 7, 8, 9, 11, 13, 14, 15]


def test_the_profile_wins_a_source_port_back_from_another_protocol():
    ethernet_ip = 44818
    capture = pcap([F.but(receiver_port=50001).send(0).but(source_port=ethernet_ip)])
    assert shark.columns(capture, ["srd.stream"], "-C", "SRD") == [{"srd.stream": "0"}]
