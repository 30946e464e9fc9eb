# SPDX-License-Identifier: GPL-2.0-or-later
"""Lost transmissions and bytes in flight, against what the simulated network really did."""

import re
import subprocess
from collections import Counter

import pytest

import shark

SRDLAB = shark.BUILD / "bin/srdlab"
COUNT, SIZE = 400, 500
# For each network, its settings and whether the capture can tell every loss. In the others, a
# few transmissions arrive and no reply shows it.
NETWORKS = {
    "loss": (["forward delay 200us loss 10%"], True),
    "dead-route": (["forward path 1 delay 200us loss 100%"], True),
    "slow-route": (["forward path 1 delay 200us loss 20%", "forward path 2 delay 500us"], True),
    "queue": (["downlink b rate 100mbit limit 10"], True),
    "jitter": (["delay 200us 150us loss 5%"], False),
    "lost-acks": (["reverse delay 200us loss 20%"], False),
    "late": (["forward delay 200us 190us"], False),
}
FIELDS = ["frame.number", "udp.srcport", "srd.type", "srd.psn", "srd.analysis.lost",
          "srd.analysis.answered_in", "srd.analysis.bytes_in_flight", "srd.analysis.accepted_bytes"]


def simulate(folder, seed):
    """For each network, its capture at the sender and the frames of it that were dropped."""
    if not SRDLAB.exists():
        pytest.skip(f"NOT TESTED: the marks of loss, because {SRDLAB} is not built")
    for name, (settings, _) in NETWORKS.items():
        lines = [f"title {name}", "hosts a b", "paths 4", "netem delay 200us",
                 *(f"netem {setting}" for setting in settings),
                 f"stream count={COUNT} size={SIZE} depth=64", "expect drained", ""]
        (folder / f"{name}.srd").write_text("\n".join(lines))
    subprocess.run([SRDLAB, "run", "--keep", "--out", folder / "out", "--seed", str(seed),
                    *folder.glob("*.srd")], check=True, capture_output=True)
    return {path.stem: (path.read_bytes(), set(
        re.findall(r"# dropped frame (\d+) of a:", path.with_suffix(".txt").read_text())))
        for path in (folder / "out").glob("**/*.pcap")}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("loss"), seed=101)


def needless(rows, dropped):
    """The transmissions of which the network delivered an earlier attempt."""
    delivered, frames = set(), set()
    for row in rows:
        if row["srd.type"] in ("1", "5"):
            if row["srd.psn"] in delivered:
                frames.add(row["frame.number"])
            if row["frame.number"] not in dropped:
                delivered.add(row["srd.psn"])
    return frames


@pytest.mark.parametrize("name", NETWORKS)
def test_marks_and_bytes_follow_the_network(runs, name):
    capture, dropped = runs[name]
    rows = shark.columns(capture, FIELDS, "-2")
    lost = {row["frame.number"] for row in rows if row["srd.analysis.lost"]}
    assert dropped - lost <= needless(rows, dropped)
    if NETWORKS[name][1]:
        assert lost and lost <= dropped
    else:
        assert len(lost - dropped) <= COUNT // 100
    assert not any(row["srd.analysis.lost"] and row["srd.analysis.answered_in"] for row in rows)
    assert sum(int(row["srd.analysis.accepted_bytes"] or 0) for row in rows) == COUNT * SIZE

    sent, accepted = set(), 0
    for row in rows:
        sent |= {row["srd.psn"]} if row["srd.type"] == "5" else set()
        accepted += int(row["srd.analysis.accepted_bytes"] or 0)
        if row["srd.type"] in ("4", "5"):
            assert int(row["srd.analysis.bytes_in_flight"]) == len(sent) * SIZE - accepted


@pytest.mark.parametrize("passes", [(), ("-2",)])
def test_the_share_lost_by_port(runs, passes):
    capture, dropped = runs["slow-route"]
    rows = shark.columns(capture, FIELDS, "-Y", "srd.type in {1, 5}")
    dropped = dropped - needless(rows, dropped)
    sent = Counter(row["udp.srcport"] for row in rows)
    lost = Counter(row["udp.srcport"] for row in rows if row["frame.number"] in dropped)
    text = shark.tshark(*passes, "-q", "-z", "srd,paths", capture=capture)
    shown = {row["UDP port"]: (int(row["Lost"]), row["Lost (%)"])
             for row in shark.tables(text)["SRD Paths"]}
    assert shown == {port: (lost[port], f"{100 * lost[port] / sent[port]:.1f}") for port in sent}
