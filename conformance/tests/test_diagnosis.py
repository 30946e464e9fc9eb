"""What 'srdlab audit' gives as the causes of a slow transfer."""
import pytest

from lab import BUILD, CAPTURES, PLUGIN, audit, benchmark, srdlab

planted = benchmark("diagnosis")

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


def transfer(folder, *steps, seed=1):
    """Audits a scenario between two hosts, whose capture is then s.pcap."""
    (folder / "s.srd").write_text("\n".join(["hosts a b", *steps, "expect drained"]))
    srdlab("run", folder / "s.srd", "--plugin", PLUGIN, "--seed", seed, "--keep", "--out", folder,
           status=0)
    return audit(folder / "s.pcap")


def cost(result, kind):
    return sum(cause["cost_ns"] for cause in result["diagnosis"] if cause["kind"] == kind)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(1, 5))
@pytest.mark.parametrize("loss", [0.5, 3, 5, 10])
def test_a_window_is_named_beside_loss_and_the_loss_costs_what_it_added(loss, seed, tmp_path):
    stream = "stream count=3000 size=1000 depth=64"
    clean = transfer(tmp_path, "netem delay 2ms", stream)["duration_ns"]
    result = transfer(tmp_path, f"netem delay 2ms loss {loss}%", stream, seed=seed)
    duration = result["duration_ns"]
    assert set(kinds(result)) == {"window-limited", "random-loss"} and "unexplained" not in result
    assert duration / 3 < cost(result, "window-limited") < duration
    assert cost(result, "random-loss") == pytest.approx(duration - clean, abs=duration / 5)


@pytest.mark.parametrize("delay", [5, 20, 50])
def test_a_window_that_is_still_growing_is_named(delay, tmp_path):
    result = transfer(tmp_path, f"netem delay {delay}ms", "stream count=2000 size=1000 depth=2000")
    assert set(kinds(result)) == {"window-limited"}


@pytest.mark.parametrize("loss", [1, 3, 6])
def test_an_application_with_its_own_pace_is_not_taken_for_a_window(loss, tmp_path):
    result = transfer(tmp_path, f"netem delay 2ms loss {loss}%",
                      "stream count=2000 size=1000 depth=64 every=2ms")
    assert kinds(result) == ["application-limited", "random-loss"]


def test_time_that_no_cause_explains_is_stated(tmp_path):
    """Without a loss, an application that slows down and a window look the same."""
    result = transfer(tmp_path, "netem delay 2ms", "stream count=1000 size=1000 depth=64",
                      "expect drained", "stream count=200 size=1000 depth=64 every=1ms")
    assert result["unexplained"]["context"] == 0
    assert 200e6 < result["unexplained"]["length_ns"] < result["unexplained"]["duration_ns"]
    text = srdlab("audit", tmp_path / "s.pcap", "--out", tmp_path / "page", status=0)
    sentence, = [line for line in text.splitlines() if line.startswith("No cause was found for")]
    assert f"<p>{sentence}</p>" in (tmp_path / "page/index.html").read_text()


@pytest.mark.parametrize("wait", [1, 3, 10, 100])
def test_a_receiver_that_is_not_ready_at_first_costs_as_much_as_its_stall(wait, tmp_path):
    result = transfer(tmp_path, "netem delay 10us", f"stream count=2 buffers=1 repost={wait}ms",
                      "expect drained", "stream count=20")
    stalled = sum(stall["length_ns"] for stall in result["stalls"] if stall["cause"] == "rnr")
    assert wait * 1e6 <= stalled <= cost(result, "receiver-not-ready") < 1.1 * stalled


@pytest.mark.parametrize("name, causes", {
    "bottleneck": ["queueing"], "copy-ipv4": [], "copy-ipv6-lossy": ["random-loss"],
    "copy-snap-length": ["random-loss"], "dead-path": ["dead-ports"], "outage": ["outage"],
    "slow-receiver": ["receiver-not-ready"]}.items())
def test_the_shipped_captures_get_their_causes(name, causes):
    result = audit(CAPTURES / f"{name}.pcap")
    assert kinds(result) == causes and "diagnosis_limits" not in result
    assert ("unexplained" in result) == (name in ("dead-path", "copy-snap-length"))


def test_a_stalled_handshake_is_given_as_part_of_the_unexplained_time():
    text = srdlab("audit", CAPTURES / "dead-path.pcap", status=0)
    assert "For 10.2 ms of that, it was stalled in its handshake." in text
    assert "10.2 ms  context 0 at 0 ns, frames 1 to 4: 1 repeated OPEN" in text


def test_a_capture_that_cannot_show_a_cause_says_so():
    result = audit(CAPTURES / "copy-one-direction.pcapng.gz")
    assert kinds(result) == ["loss"] and "Capture at the sender" in result["diagnosis_limits"]
    assert "near the receiver" in audit(CAPTURES / "delayed-acks.pcap")["diagnosis_limits"]
