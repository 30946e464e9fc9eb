"""Real processes, real tcpdump, and replay."""
import random
import re
import socket
import subprocess

import pytest

import frames as f
from lab import CAPTURES, COPY, ENVIRONMENT, PLUGIN, ROOT, audit, report, srdlab

CAPTURE = CAPTURES / "copy-ipv6-lossy.pcap"


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


@pytest.mark.parametrize("ip, size", [("127.0.0.1", 0), ("127.0.0.1", 3000001), ("[::1]", 500000)])
def test_the_example_moves_a_file(ip, size, tmp_path):
    if ip == "[::1]" and not has_ipv6():
        pytest.skip("NOT TESTED: this machine has no IPv6 loopback")
    original, copy = tmp_path / "original", tmp_path / "copy"
    original.write_bytes(random.Random(size).randbytes(size))
    receiver = subprocess.Popen([COPY, "receive", f"{ip}:0", copy], stderr=subprocess.PIPE,
                                text=True, env=ENVIRONMENT)
    try:
        port = re.search(r"port (\d+)", receiver.stderr.readline())[1]
        subprocess.run([COPY, "send", f"{ip}:{port}", original], check=True, timeout=120,
                       env=ENVIRONMENT)
        assert receiver.wait(timeout=120) == 0
    finally:
        receiver.kill()
    assert copy.read_bytes() == original.read_bytes()


def test_a_fresh_tcpdump_capture_replays(tmp_path):
    if subprocess.run(["unshare", "--map-root-user", "--net", "true"]).returncode != 0:
        pytest.skip("NOT TESTED: tcpdump needs a network namespace, and this machine allows none")
    subprocess.run([ROOT / "captures/record", COPY, "127.0.0.1", "200000", "11",
                    tmp_path / "c.pcap"], check=True, timeout=120, env=ENVIRONMENT)
    srdlab("replay", tmp_path / "c.pcap", "--out", tmp_path, status=0)
    receiver, sender = report(tmp_path)["tests"]
    messages = 200000 // 1100 + 2
    assert receiver["checked"]["SRD-RCV-6"] == sender["checked"]["SRD-WR-2"] == messages
    assert sender["checked"]["SRD-SEQ-6"] > 0  # the losses were replayed too


@pytest.mark.once
@pytest.mark.slow
def test_the_reference_passes_the_replay_of_each_capture_of_the_suite(whole_run):
    for test in report(whole_run)["tests"]:
        capture = whole_run / test["capture"]
        is_replayable = not test["name"].startswith(("replay", "stateless"))
        if is_replayable and 24 < capture.stat().st_size < 150000:
            assert " 0 unsupported" in srdlab("replay", capture, "--plugin", PLUGIN, status=0)


def replayed(tmp_path, *arguments):
    """The test's result and its own capture."""
    srdlab("replay", *arguments, "--plugin", PLUGIN, "--keep", "--out", tmp_path, status=0)
    test, = report(tmp_path)["tests"]
    return test, tmp_path / test["capture"]


@pytest.mark.parametrize("name", [
    "copy-ipv6-lossy.pcap", "copy-snap-length.pcap", "dead-path.pcap", "duplicates.pcap",
    "outage.pcap", "rdma.pcap", "rejections.pcap", "reordering.pcap", "slow-receiver.pcap"])
def test_the_iut_gets_the_losses_and_verdicts_that_the_device_got(name, tmp_path):
    original = audit(CAPTURES / name)
    again = audit(replayed(tmp_path, CAPTURES / name, "--role", "receiver")[1])
    for metric in "psns", "lost", "spurious", "duplicates", "reordered", "rejections":
        assert again["totals"][metric] == original["totals"][metric], metric
    assert again["damaged"] == original["damaged"]
    assert again["contexts"][0]["token"] != original["contexts"][0]["token"]
    # A reply that the network duplicated is injected with its captured path, not the IUT's.
    again = audit(replayed(tmp_path, CAPTURES / name, "--role", "sender")[1],
                  status=None if name == "duplicates.pcap" else 0)
    for metric in "psns", "rejections":
        assert again["totals"][metric] == original["totals"][metric], metric
    assert again["totals"]["lost"] >= original["totals"]["lost"]


def test_order_ports_payloads_and_times_are_kept(tmp_path):
    def arrivals(path):
        sends = [d for d in f.read(path) if d.payload[1] == 5]
        return [(d.time - sends[0].time, d.ports[0], d.payload[40:-4]) for d in sends]

    original = arrivals(CAPTURES / "reordering.pcap")
    again = arrivals(replayed(tmp_path, CAPTURES / "reordering.pcap", "--role", "receiver")[1])
    assert [packet[1:] for packet in again] == [packet[1:] for packet in original]
    assert max(abs(a[0] - b[0]) for a, b in zip(again, original)) < 5000


def test_verdicts_that_came_in_ranges_do_so_again(tmp_path):
    _, capture = replayed(tmp_path, CAPTURES / "delayed-acks.pcap", "--role", "sender")
    assert any(d.payload[1] == 4 and len(d.payload) > 44 for d in f.read(capture))


def test_the_segments_of_an_rdma_become_one_wr_again():
    text = srdlab("replay", CAPTURES / "rdma.pcap", "--role", "sender", "--print", status=0)
    assert text.count("\npost ") == 14  # as in captures/scenes/rdma.srd


def test_selectors_choose_the_part_and_the_device(tmp_path):
    both = CAPTURES / "both-ways.pcap"
    for options, messages in [([], 40), (["--context", "2"], 20),
                              (["--device", "192.0.2.2:7374"], 20)]:
        test, _ = replayed(tmp_path, both, "--role", "receiver", *options)
        assert test["checked"]["SRD-RCV-6"] == messages and " ".join(options) in test["again"]
    assert "nothing to replay" in srdlab("replay", both, "--device", "192.0.2.3:7375", "--role",
                                         "receiver", status=2)
    test, _ = replayed(tmp_path, CAPTURES / "outage.pcap", "--role", "receiver", "--from", "0.33")
    assert 0 < test["checked"]["SRD-RCV-6"] < 40 and test["virtual_ns"] < 70e6


@pytest.mark.parametrize("name, messages", [("copy-mid-flow.pcapng", 23),
                                            ("copy-one-direction.pcapng.gz", 56)])
def test_a_partial_capture_still_reaches_the_iut(name, messages, tmp_path):
    for role, rule in ("receiver", "SRD-RCV-6"), ("sender", "SRD-WR-2"):
        assert replayed(tmp_path, CAPTURES / name, "--role", role)[0]["checked"][rule] == messages


def test_tcpdump_finds_our_checksums_right(whole_run):
    for test in "traces/lost-handshake", "packets/ipv6":
        text = subprocess.run(["tcpdump", "-nvvr", "-"], capture_output=True, check=True,
                              input=(whole_run / f"{test}.pcap").read_bytes()).stdout.decode()
        assert "udp sum ok" in text and "bad" not in text


def test_the_printed_scenario_runs(tmp_path):
    (tmp_path / "s.srd").write_text(srdlab("replay", CAPTURE, "--role", "sender", "--print",
                                           status=0))
    assert "1 pass" in srdlab("run", tmp_path / "s.srd", status=0)


def test_a_capture_cut_short_is_replayed_with_a_warning_and_an_empty_one_is_not(tmp_path):
    (tmp_path / "c").write_bytes(CAPTURE.read_bytes()[:30000])
    assert "cut short after frame" in srdlab("replay", tmp_path / "c", status=0)
    (tmp_path / "c").write_bytes(CAPTURE.read_bytes()[:24])
    assert "no SRD packet" in srdlab("replay", tmp_path / "c", status=2)
