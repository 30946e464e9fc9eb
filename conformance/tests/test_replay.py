"""Real processes, real tcpdump, and replay."""
import random
import re
import socket
import subprocess

import pytest

from lab import COPY, ENVIRONMENT, PLUGIN, ROOT, report, srdlab

CAPTURE = ROOT / "captures/copy-ipv6-lossy.pcap"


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


@pytest.mark.parametrize("test", [
    "traces/rough-with-rnr", "traces/burst-loss-rdma", "traces/rough-ipv6", "traces/ghosts",
    "network/everything", "network/receiver-restarts", "receive/buffer-too-short",
    "rdma/write-out-of-bounds", "completions/rejections", "rnr/counted-retries"])
def test_the_suites_own_captures_replay(test, whole_run, tmp_path):
    srdlab("replay", whole_run / f"{test}.pcap", "--plugin", PLUGIN, "--out", tmp_path, status=0)
    assert report(tmp_path)["summary"]["pass"] == 2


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
    assert "cut short or damaged after frame" in srdlab("replay", tmp_path / "c", status=0)
    (tmp_path / "c").write_bytes(CAPTURE.read_bytes()[:24])
    assert "no SRD packet" in srdlab("replay", tmp_path / "c", status=2)
