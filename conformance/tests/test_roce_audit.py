"""srdlab audit and trace on RoCE captures."""
import dataclasses
import json
import random
import re
from collections import Counter

import pytest

from lab import ROOT, srdlab
from roce_endpoints import FRAMINGS, READ, REQUESTER, RESPONDER, Run, capture, introduction
from roce_histories import HISTORIES

ROUGH = {"loss": 0.04, "duplicate": 0.04, "reorder": 0.04, "not_ready": 0.1}
SOFT_ROCE = sorted((ROOT / "captures/roce").glob("*.pcap.gz"))
# The rule that each bug breaks, its device, and whether only a complete capture can show it.
BUGS = {
    "version": ("FMT-1", REQUESTER, False), "icrc-without-pad": ("FMT-2", REQUESTER, False),
    "no-pad": ("FMT-4", REQUESTER, False), "short-first": ("FMT-5", REQUESTER, False),
    "aeth-in-a-middle": ("FMT-5", RESPONDER, False), "long-ack": ("FMT-6", RESPONDER, False),
    "write-length": ("FMT-7", REQUESTER, False), "short-read": ("FMT-7", RESPONDER, False),
    "skips-a-psn": ("REQ-1", REQUESTER, True), "read-takes-one-psn": ("REQ-2", REQUESTER, False),
    "first-for-middle": ("REQ-3", REQUESTER, False),
    "changes-a-retransmission": ("REQ-4", REQUESTER, False),
    "suffix-from-the-start": ("REQ-4", REQUESTER, False),
    "resends-one-packet": ("REQ-5", REQUESTER, True),
    "cuts-the-rnr-wait": ("REQ-10", REQUESTER, True),
    "naks-every-packet": ("RSP-1", RESPONDER, True), "ack-of-a-read": ("RSP-3", RESPONDER, False),
    "atomic-done-again": ("RSP-5", RESPONDER, False),
    "acknowledges-past-a-hole": ("RSP-6", RESPONDER, True),
    "msn-omits-writes": ("RSP-7", RESPONDER, False),
    "msn-counts-duplicates": ("RSP-7", RESPONDER, False),
}


@pytest.fixture
def audit(tmp_path):
    def run(seen, *options, status=(0, 1), **form):
        (tmp_path / "c.pcap").write_bytes(capture(seen, **form))
        text = srdlab("audit", "--json", tmp_path / "c.pcap", *options, status=status)
        return json.JSONDecoder().raw_decode(text[text.index("{"):])[0]
    return run


def complete_at(end):
    return "--complete-at", f"192.0.2.{end}:4791", "--timers", "latency=10us"


def by_time(*runs):
    return sorted((entry for run in runs for entry in run.seen[REQUESTER]), key=lambda e: e[0])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(40))
def test_correct_endpoints_are_never_accused(seed, audit):
    run, choose = Run(seed, **ROUGH), random.Random(seed)
    for end, seen in run.seen.items():
        assert audit(seen, *complete_at(end))["violations"] == []
        result = audit(seen, framing=FRAMINGS[seed % len(FRAMINGS)])
        assert (result["verdict"], result["roce_packets"], result["damaged"]) == \
            ("pass", len(seen), 0)
        thinned = [entry for entry in seen[choose.randrange(30):] if choose.random() < 0.7]
        assert audit(thinned)["violations"] == []
        shuffled = sorted(seen, key=lambda entry: entry[0] + choose.randrange(500))
        assert audit(shuffled)["violations"] == []


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_is_found_and_its_device_is_named(bug, audit):
    rule, end, needs_all = BUGS[bug]
    found = set()
    for seed in range(4):
        seen = Run(seed, bug, **ROUGH).seen[end]
        result = audit(seen, *complete_at(end) * needs_all, bug=bug)
        found |= {(one["requirement"], one["device"]) for one in result["violations"]}
    assert (f"ROCE-{rule}", f"192.0.2.{end}") in found


def test_every_rule_that_is_checked_has_a_planted_bug_and_is_in_the_manual():
    source = "".join((ROOT / f"conformance/protocols/roce/monitor/{name}.c").read_text()
                     for name in ("complete", "packets", "sequence"))  # the passive checker
    checked = set(re.findall(r'"ROCE-(\w+-\d+)"', source))
    assert checked == {rule for rule, _, _ in BUGS.values()}
    assert checked == set(re.findall(r"\b(?:FMT|REQ|RSP)-\d+", (ROOT / "docs/roce.md").read_text()))


@pytest.mark.parametrize("seed", range(10))
def test_qps_that_start_at_one_psn_are_not_mixed_up(seed, audit):
    runs = [Run(10 * seed + i, **ROUGH, first_psn=5, qp=20 + i, start=3 * i) for i in range(3)]
    result = audit(by_time(*runs), status=0)
    assert [one["uncertain"] for one in result["connections"]] == [True] * 3


@pytest.mark.parametrize("seed", range(10))
def test_nonsense_with_right_icrcs_gets_a_verdict(seed, audit, tmp_path):
    choose = random.Random(seed)

    def garble(packet):
        return dataclasses.replace(packet, **choose.choice([
            {}, {}, {"opcode": choose.randrange(32)}, {"qp": choose.randrange(3)},
            {"psn": packet.psn + choose.choice([-1, 1]) * 2**choose.randrange(24)},
            {"headers": choose.randbytes(choose.randrange(32)), "payload": b""}]))

    seen = [(time, sender, garble(packet)) for time, sender, packet in by_time(Run(seed, **ROUGH))]
    for end in REQUESTER, RESPONDER:
        assert audit(seen, *complete_at(end), "--out", tmp_path / "out", status=1)["broken"]


def test_qps_are_paired_by_their_psns(audit):
    runs = [Run(i, first_psn=1 + (i << 20), qp=20 + i) for i in range(8)]
    result = audit(by_time(*runs), status=0)
    assert {(one["requester_qp"], one["responder_qp"], one["uncertain"])
            for one in result["connections"]} == {(2020 + i, 1020 + i, False) for i in range(8)}
    assert audit(by_time(*runs), "--context", "3")["roce_packets"] == len(runs[3].seen[REQUESTER])
    assert "the connections are numbered from 0 to 7" in \
        audit(by_time(*runs), "--context", "8", status=2)["reason"]


@pytest.mark.parametrize("start", range(0, 2700, 300))
def test_connections_keep_their_numbers_in_any_span(start):
    def connections(*options):
        text = srdlab("audit", "--json", SOFT_ROCE[0], *options, status=(0, 1))
        return {one["number"]: (one["responder"], one["responder_qp"])
                for one in json.loads(text)["connections"]}

    span = "--from", f"frame:{start + 1}"
    part = connections(*span)
    assert part and part.items() <= connections().items()
    last = max(part)
    assert connections(*span, "--context", str(last)) == {last: part[last]}


@pytest.mark.parametrize("offset", [1, 1000, 30_000, 10**7])
def test_packets_in_two_files_count_once_whatever_their_clocks(offset, audit, tmp_path):
    seen = by_time(*(Run(i, **ROUGH, first_psn=1 + (i << 18), qp=20 + i) for i in range(50)))
    later = [(time + offset, sender, packet) for time, sender, packet in seen]
    (tmp_path / "later.pcap").write_bytes(capture(later))
    once, twice = audit(seen), audit(seen, tmp_path / "later.pcap")
    assert twice["roce_packets"] == once["roce_packets"] > 4000
    assert twice["connections"] == once["connections"]


@pytest.mark.parametrize("framing", FRAMINGS)
def test_the_connection_manager_pairs_qps_that_start_at_one_psn(framing, audit):
    runs = [Run(i, **ROUGH, first_psn=5, qp=20 + i, start=10 + i) for i in range(4)]
    # The first connection's first responses are missing, so PSNs alone would mislead.
    seen = [entry for entry in by_time(*runs) if entry[2].qp != 2020 or entry[0] > 60]
    requests, replies = zip(*map(introduction, runs))

    def pairs(opening):
        return {(one["requester_qp"], one["responder_qp"], one["uncertain"])
                for one in audit([*opening, *seen], framing=framing, status=0)["connections"]}

    right = {(2020 + i, 1020 + i, False) for i in range(4)}
    assert pairs(requests + replies[::-1]) == right
    assert not pairs(requests) & right and not pairs(replies) & right


def test_a_responder_is_judged_only_once_the_connection_manager_has_paired_it(audit):
    runs = [Run(i, "msn-omits-writes" * i, first_psn=5, qp=20 + i, start=10) for i in range(2)]
    audit(by_time(*runs), status=0)
    result = audit(introduction(runs[0]) + introduction(runs[1]) + by_time(*runs), status=1)
    assert {(one["requirement"], one["context"]) for one in result["violations"]} == \
        {("ROCE-RSP-7", 1)}


def test_the_connection_manager_shows_a_qp_number_that_is_used_again_at_once(audit):
    first, second = Run(1, first_psn=5), Run(2, first_psn=5, start=10**4)
    seen = [*introduction(first), *by_time(first), *introduction(second, 10**4), *by_time(second)]
    assert audit(seen, status=0)["roce_totals"]["connections"] == 2


def test_a_qp_number_that_is_used_again_is_a_new_connection(audit):
    result = audit(by_time(Run(1, first_psn=5), Run(2, first_psn=5, start=2 * 10**6)), status=0)
    assert result["roce_totals"]["connections"] == 2


@pytest.mark.parametrize("name", HISTORIES)
def test_packets_are_put_in_their_own_connections(name, audit):
    seen, counts = HISTORIES[name]
    assert [(one["requests"], one["responses"], one["accepted_bytes"])
            for one in audit(seen, status=0)["connections"]] == counts


def test_the_connection_manager_gives_a_requesters_qp_another_responder(audit):
    first, second = Run(1, first_psn=5, start=10), Run(2, first_psn=5, qp=18, start=10**4)
    request, reply = introduction(second, 10**4 - 9)
    old, new = ((qp << 8).to_bytes(4, "big") for qp in (2018, 2017))
    request[2].payload = request[2].payload.replace(old, new)
    again = [(time, end, dataclasses.replace(packet, qp=2017) if packet.qp == 2018 else packet)
             for time, end, packet in by_time(second)]
    result = audit([*introduction(first), *by_time(first), request, reply, *again], status=0)
    assert all(one["responses"] > 0 for one in result["connections"])


@pytest.mark.parametrize("snap", [128, 65535])
def test_rotated_files_count_as_one(snap, audit, tmp_path):
    seen = by_time(Run(3, loss=0.05, messages=100))
    paths = [tmp_path / f"c.pcap{i}" for i in range(1, (len(seen) + 49) // 50)]
    for i, path in enumerate(paths, 1):
        path.write_bytes(capture(seen[50 * i:][:50], framing="ipv6", snap=snap))
    whole, rotated = (audit(*given, framing="ipv6", snap=snap, status=(0, 2))
                      for given in ([seen], [seen[:50], *paths]))
    assert rotated["connections"] == whole["connections"] and rotated["copies"] == 0


def test_a_cut_copy_of_a_packet_is_not_counted(audit, tmp_path):
    seen = by_time(Run(3, **ROUGH))
    (tmp_path / "cut.pcap").write_bytes(capture(seen, snap=128))
    assert audit(seen, tmp_path / "cut.pcap")["connections"] == audit(seen)["connections"]


@pytest.mark.parametrize("kind, trouble", [
    ("go-back-n", {"loss": 0.02}), ("receiver-not-ready", {"not_ready": 0.2}),
    ("congestion-notification", {"marks": 0.1}), (None, {}), (None, {"duplicate": 0.1})])
def test_the_diagnosis_names_the_trouble(kind, trouble, audit):
    for end in REQUESTER, RESPONDER:
        run = Run(3, operations=["send", "write"], **trouble)
        kinds = {cause["kind"] for cause in audit(run.seen[end], status=0)["diagnosis"]}
        kinds.discard("window-limited")  # On a link without a rate, the window is always a limit.
        assert kinds - ({"timeout"} if "loss" in trouble else set()) == {kind} - {None}


def test_each_retransmission_is_put_down_to_its_true_cause(audit):
    kinds = {"sequence NAK": "go-back-n", "implied NAK": "go-back-n", "timeout": "timeout",
             "RNR NAK": "receiver-not-ready"}
    for seed in range(40):
        seen = Run(seed, **ROUGH).seen[REQUESTER]
        assert {cause["kind"]: cause["evidence"]["retransmissions"]
                for cause in audit(seen)["diagnosis"] if cause["kind"] in kinds.values()} == \
            Counter(kinds[packet.cause] for _, _, packet in seen if packet.cause), seed


def test_a_lost_last_packet_costs_a_timeout(audit):
    seen = Run(3, operations=["write"]).seen[REQUESTER]
    time, sender, last = [entry for entry in seen if entry[1] == REQUESTER][-1]
    cause, = audit(seen[:-1] + [(time + 2000, sender, last)], status=0)["diagnosis"]
    assert (cause["kind"], cause["cost_ns"]) == ("timeout", 2 * 10**6)


def test_without_responses_a_timeout_is_called_a_guess(audit):
    seen = Run(3, loss=0.1).seen[REQUESTER]
    requests = [(1000 * time, sender, packet) for time, sender, packet in seen
                if sender == REQUESTER]
    result = audit(requests, status=0)
    assert "or a NAK that the capture lacks" in json.dumps(result["diagnosis"])
    assert "cannot tell a timeout from a NAK" in result["diagnosis_limits"]
    assert "from a NAK" not in json.dumps(audit(seen, status=0))


def test_the_goodput_counts_each_byte_once(audit):
    run = Run(5, loss=0.05, operations=["send", "write"])
    total = sum(len(packet.payload) for packet in run.ends[REQUESTER].packets.values())
    assert audit(run.seen[REQUESTER])["roce_totals"]["accepted_bytes"] == total


@pytest.mark.parametrize("seed", range(5))
def test_the_plotted_flight_is_what_was_asked_and_not_yet_answered(seed, audit, tmp_path):
    run = Run(seed, **ROUGH)
    audit(run.seen[REQUESTER], "--out", tmp_path)
    events = json.loads((tmp_path / "perfetto.json").read_text())["traceEvents"]
    flight = [value for event in sorted((event for event in events if event["ph"] == "C"),
                                        key=lambda event: event["ts"])
              for value in event["args"].values()]
    first_burst = [packet for time, _, packet in run.seen[REQUESTER] if time == 0]
    assert sum(packet.message[1] if packet.opcode == READ else len(packet.payload)
               for packet in first_burst) in flight
    assert min(flight) == flight[-1] == 0


def test_a_cut_capture_has_figures_and_no_verdict(audit):
    seen = [entry for entry in Run(1).seen[REQUESTER] if len(entry[2].payload) > 100]
    result = audit(seen, snap=100, status=2)
    assert "snap length cut every RoCE packet" in result["reason"]
    assert result["cut"] == len(seen) and result["roce_totals"]["requests"] > 0


def test_a_damaged_packet_blames_nobody(tmp_path):
    data = bytearray(capture(Run(1).seen[REQUESTER]))
    data[-6] ^= 1
    (tmp_path / "c.pcap").write_bytes(data)
    assert "1 packet damaged" in srdlab("audit", tmp_path / "c.pcap", status=0)


@pytest.mark.parametrize("path", SOFT_ROCE, ids=lambda path: path.name)
def test_soft_roce_passes_and_has_plots(path, tmp_path):
    srdlab("audit", path, "--complete-at", "10.0.1.1:4791", "--timers", "latency=1ms",
           "--out", tmp_path, status=0)
    result = json.loads((tmp_path / "audit.json").read_text())
    assert len(result["checked"]) >= 12 and result["diagnosis"][0]["cost_ns"] > 0
    assert "go-back-n" in (tmp_path / "index.html").read_text()


def test_a_trace_has_the_losses_of_the_capture(tmp_path):
    seen = Run(3, operations=["write"]).seen[REQUESTER]
    time, sender, last = [entry for entry in seen if entry[1] == REQUESTER][-1]
    (tmp_path / "c.pcap").write_bytes(capture(seen[:-1] + [(time + 2000, sender, last)]))
    lines = srdlab("trace", tmp_path / "c.pcap", status=0).splitlines()
    assert "RoCE" in lines[0] + lines[1]
    assert sum(line.startswith("drop") for line in lines) == 1
    assert any("20us" in line for line in lines)
