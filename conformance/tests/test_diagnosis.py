"""What 'srdlab audit' gives as the causes of a slow transfer."""
import importlib.util

import pytest

from lab import BUILD, CAPTURES, PLUGIN, ROOT, audit, srdlab

SPECIFICATION = importlib.util.spec_from_file_location("planted",
                                                       ROOT / "conformance/bench/diagnosis.py")
planted = importlib.util.module_from_spec(SPECIFICATION)
SPECIFICATION.loader.exec_module(planted)

SEED = 35  # the first of a round of all kinds; the rate of misses is for the benchmark to measure
THREE_TROUBLES = """hosts a b
paths 4
netem delay 200us
netem forward path 1 delay 200us loss 20%
netem forward path 2 delay 500us
netem downlink b rate 1gbit limit 100
stream count=6000 size=1200 depth=256
wait 20ms
netem downlink b rate 100mbit limit 100
wait 100ms
netem downlink b rate 1gbit limit 100
expect drained
"""


def kinds(result):
    return [cause["kind"] for cause in result["diagnosis"]]


@pytest.mark.once
@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEED, SEED + len(planted.KINDS)))
def test_a_planted_cause_comes_first_and_a_healthy_transfer_has_none(seed):
    causes, at_sender, at_receiver = planted.diagnose(BUILD, seed)
    assert planted.is_right_at_sender(causes, at_sender)
    assert planted.is_right_at_receiver(causes, at_receiver)


def test_three_troubles_at_once_are_told_apart(tmp_path):
    (tmp_path / "three.srd").write_text(THREE_TROUBLES)
    srdlab("run", tmp_path / "three.srd", "--plugin", PLUGIN, "--keep", "--out", tmp_path, status=0)
    result = audit(tmp_path / "three.pcap")
    causes = {cause["kind"]: cause for cause in result["diagnosis"]}
    assert kinds(result)[0] == "rate-drop" and {"lossy-ports", "slow-ports"} <= set(causes)
    assert not {"random-loss", "dead-ports", "application-limited"} & set(causes)
    fall = causes["rate-drop"]
    assert 15e6 < fall["start_ns"] < 25e6 and 115e6 < fall["end_ns"] < 145e6
    assert 70e6 < fall["evidence"]["bps"] < 130e6 < 600e6 < fall["evidence"]["earlier_bps"]
    lossy, slow = (set(causes[kind]["evidence"]["ports"]) for kind in ("lossy-ports", "slow-ports"))
    assert len(lossy) > 8 and len(slow) > 8 and not lossy & slow
    totals = result["totals"]
    assert totals["accepted_bytes"] == 6000 * 1200
    assert totals["goodput_bps"] == pytest.approx(8e9 * 6000 * 1200 / result["duration_ns"])
    text = srdlab("audit", tmp_path / "three.pcap", status=0)
    assert text.index("Goodput: ") < text.index(fall["text"]) < text.index("Context 0")


@pytest.mark.parametrize("name, causes", {
    "bottleneck": ["queueing"], "copy-ipv4": [], "copy-ipv6-lossy": ["random-loss"],
    "copy-snap-length": ["random-loss"], "dead-path": ["dead-ports"], "outage": ["outage"],
    "slow-receiver": ["receiver-not-ready"]}.items())
def test_the_shipped_captures_get_their_causes(name, causes):
    result = audit(CAPTURES / f"{name}.pcap")
    assert kinds(result) == causes and "diagnosis_limits" not in result


def test_a_capture_that_cannot_show_a_cause_says_so():
    result = audit(CAPTURES / "copy-one-direction.pcapng.gz")
    assert kinds(result) == ["loss"] and "Capture at the sender" in result["diagnosis_limits"]
    assert "near the receiver" in audit(CAPTURES / "delayed-acks.pcap")["diagnosis_limits"]
