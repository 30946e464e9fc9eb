"""Scenarios with a topology, and what a user is told about each drop."""
import collections
import re

import pytest

from lab import report, srdlab

LEAF_SPINE = "hosts a b\ntopology leaf-spine leaves=2 spines=4\n"
TRAFFIC = "stream count=200 size=1000\nexpect drained\n"


def run(folder, text, *options, status=0):
    (folder / "t.srd").write_text(text)
    srdlab("run", folder / "t.srd", "--keep", "--out", folder / "out", *options, status=status)
    test, = report(folder / "out")["tests"]
    return test


@pytest.mark.parametrize("topology, attach, links", [
    ("leaf-spine leaves=1 spines=1", "", 2), ("leaf-spine leaves=2 spines=3", "", 4),
    ("fat-tree k=4", "", 6), ("fat-tree k=16", "", 6),
    ("fat-tree k=4", "attach leaf1 b", 4), ("fat-tree k=4", "attach leaf7 a b", 2)])
def test_a_packet_is_stored_and_forwarded_on_each_link(topology, attach, links, tmp_path):
    run(tmp_path, f"hosts a b\ntopology {topology} rate=8mbit delay=10us\n{attach}\n"
        "post recv on=b\npost send size=16\nexpect completion\n")
    arrival = re.search(r"([\d.]+) b +frame 1 <-", (tmp_path / "out/t.txt").read_text())
    ip_size = int.from_bytes((tmp_path / "out/t.pcap").read_bytes()[32:36], "little")
    frame = 14 + ip_size
    assert round(float(arrival[1]) * 1e6) == links * (10 + frame)  # a byte takes a microsecond


@pytest.mark.parametrize("spine", range(4))
def test_a_dead_link_drops_what_ecmp_sends_to_it(spine, tmp_path):
    traffic = run(tmp_path, f"{LEAF_SPINE}port leaf0 spine{spine} down\n{TRAFFIC}")["traffic"]
    assert len(traffic["paths"]) == 4 and min(traffic["paths"]) > 0
    assert traffic["drops"] == [{"cause": "link_down", "place": f"port leaf0 spine{spine}",
                                 "packets": traffic["paths"][spine]}]


@pytest.mark.parametrize("network, cause, places", [
    (LEAF_SPINE + "link spine2 leaf1 down", "link_down",
     {"port spine2 leaf1", "port leaf1 spine2"}),
    (LEAF_SPINE + "port leaf1 b rate=100mbit queue=2000", "queue_full", {"port leaf1 b"}),
    (LEAF_SPINE + "port a * loss=10%", "loss", {"port a leaf0"}),
    (LEAF_SPINE + "netem downlink b loss 10%", "loss", {"downlink b"}),
    (LEAF_SPINE + "trace reverse every-seventh.trace", "trace", {"reverse"}),
    ("hosts a b\nnetem forward path 1 loss 100%", "loss", {"forward route 1"}),
    ("hosts a b\nnetem uplink a rate 100mbit limit 2", "queue_full", {"uplink a"}),
    ("hosts a b\npathmtu 1000", "too_big", {"host a"})])
def test_every_drop_has_its_cause_and_place(network, cause, places, tmp_path):
    traffic = run(tmp_path, f"{network}\n{TRAFFIC}check dropped.{cause} = dropped\n")["traffic"]
    counts = {(drop["cause"], drop["place"]): drop["packets"] for drop in traffic["drops"]}
    assert set(counts) == {(cause, place) for place in places}
    assert sum(counts.values()) == traffic["dropped"]
    assert list(counts.values()) == sorted(counts.values(), reverse=True)
    transcript = (tmp_path / "out/t.txt").read_text()
    notes = re.findall(r"# dropped frame (\d+) of (\w): (\w+) at (.*)", transcript)
    assert collections.Counter(note[2:] for note in notes) == counts
    sent = set(re.findall(r" (\w) +frame (\d+) ->", transcript))
    assert len({(host, frame) for frame, host, *_ in notes} & sent) == len(notes)
    page = (tmp_path / "out/index.html").read_text()
    assert all(f"{packets}: {cause} at {place}" in page for (_, place), packets in counts.items())


@pytest.mark.parametrize("repair", ["heal", "link leaf0 * up loss=0"])
def test_a_repaired_network_drops_nothing(repair, tmp_path):
    test = run(tmp_path, f"{LEAF_SPINE}link leaf0 spine0 down\nport leaf0 spine1 loss=50%\n"
               f"{TRAFFIC}check dropped.loss*dropped.link_down > 0\n{repair}\nmark\n{TRAFFIC}")
    assert test["traffic"]["drops"] == []


def test_a_name_called_marked_hides_the_count(tmp_path):
    run(tmp_path, "hosts a b\ncheck marked = 0\ncreate qp number=9 as marked\ncheck marked = 9\n")


def test_the_live_fabric_has_topologies(tmp_path):
    test = run(tmp_path, f"{LEAF_SPINE}port leaf0 spine1 down\n{TRAFFIC}", "--fabric", "live")
    assert [drop["place"] for drop in test["traffic"]["drops"]] == ["port leaf0 spine1"]


@pytest.mark.parametrize("extensions, ecn, is_marked", [
    ("extensions ecn", "2000", True), ("extensions ecn", "off", False), ("", "2000", False)])
def test_a_port_marks_only_ecn_capable_packets(extensions, ecn, is_marked, tmp_path):
    test = run(tmp_path, f"{LEAF_SPINE}{extensions}\nport leaf1 b rate=100mbit ecn={ecn}\n{TRAFFIC}"
               f"check marked {'>' if is_marked else '='} 0\n")
    arrivals = re.findall(r" b +frame \d+ <- \S+ ecn=ce ", (tmp_path / "out/t.txt").read_text())
    assert test["traffic"]["marked"] == len(arrivals)
