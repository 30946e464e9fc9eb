"""What audit says of a capture, and what it must not say."""
import os
import random
import re
import struct
import subprocess

import pytest

import frames as f
from lab import CAPTURES, ENVIRONMENT, PLUGIN, ROOT, SRDLAB, audit, report, srdlab

ROWS = re.findall(r"^\| `(\S+)` \| (.+) \| (.+) \| `(.+)` \|$",
                  (CAPTURES / "README.md").read_text(), re.MULTILINE)
DEGRADED_COPIES = int(os.environ.get("SRDLAB_THINNINGS", 1))
RULES_ON_UNIQUE_PACKETS = {"SRD-SEQ-2", "SRD-CTX-3", "SRD-CTX-10", "SRD-CTX-11"}
REFERENCE = "192.0.2.1:7373"


def test_each_shipped_capture_is_annotated():
    assert len(ROWS) >= 25
    assert sorted(row[0] for row in ROWS) == sorted(path.name for path in CAPTURES.glob("*.pcap*"))


@pytest.mark.parametrize("name, about, verdict, command", ROWS, ids=[row[0] for row in ROWS])
def test_a_shipped_capture_gets_its_verdict(name, about, verdict, command):
    rules = set(re.findall(r"SRD-\w+-\d+", verdict))
    result = audit(CAPTURES / name, status=1 if rules else 0)
    assert set(result["broken"]) == rules and (rules or verdict == "pass")
    if rules:
        assert re.search(rf"[Ff]rame {result['violations'][0]['frame']}\b", about)


def test_the_commands_still_make_such_captures(tmp_path):
    for _, _, verdict, command in ROWS:
        if command.startswith("captures/generate") and command.endswith("FILE"):
            subprocess.run([*command.split()[:-1], tmp_path / "c.pcap"], check=True, cwd=ROOT,
                           env={**ENVIRONMENT, "SRDLAB_BUILD": str(SRDLAB.parents[1])})
            assert audit(tmp_path / "c.pcap", status=int(verdict != "pass"))["srd_packets"] > 0


def degrade(datagrams, rng):
    """Drops, duplicates, reorders, corrupts and truncates packets, as a capture point may."""
    keep = rng.choice([1, 0.95, 0.5, 0.1])
    start = rng.choice([0, rng.randrange(len(datagrams))])
    gap = range(*sorted(rng.randrange(len(datagrams)) for _ in "ab")) if rng.random() < .3 else []
    missing_source = rng.choice([None, None, rng.choice(datagrams).source])
    jitter = rng.choice([0, 0, 50_000, 20_000_000])
    kept = []
    for i, d in enumerate(datagrams[start:start + 3000], start):
        if rng.random() < keep and i not in gap and d.source != missing_source:
            for _ in range(1 + (rng.random() < 0.05)):
                payload = bytearray(d.payload)
                if payload and rng.random() < 0.05:
                    payload[rng.randrange(min(60, len(payload)))] ^= 1 << rng.randrange(8)
                kept.append(d._replace(time=d.time + rng.randint(0, jitter), payload=payload))
    return f.clean(sorted(kept, key=lambda d: d.time), snap=rng.choice([9999, 9999, 128, 84, 70]))


@pytest.mark.once
@pytest.mark.slow
def test_no_degraded_copy_of_a_good_capture_shows_a_violation(whole_run):
    """A scripted peer may break rules on purpose. The IUT must show no violation even so, unless
    the peer sends two different packets with the same PSN, attempt, nonce or token."""
    packets = checks = 0
    for test in report(whole_run)["tests"]:
        datagrams = f.read(whole_run / test["capture"])
        if not datagrams or ("traffic" not in test and RULES_ON_UNIQUE_PACKETS
                             & audit(whole_run / test["capture"], status=None)["broken"].keys()):
            continue
        for seed in range(DEGRADED_COPIES * (3 if "traffic" in test else 1)):
            result = audit("-", input=degrade(datagrams, random.Random(f"{test['name']} {seed}")),
                           status=None)
            assert [v for v in result["violations"] if "traffic" in test
                    or v["device"].endswith((REFERENCE, "::1]:7373"))] == [], (test["name"], seed)
            packets += result["srd_packets"]
            checks += sum(result["checked"].values())
    print(f"{packets} packets, {checks} checks")
    assert checks > packets > 10000


def test_what_a_capture_lacks_is_named_and_not_checkable():
    whole = audit(CAPTURES / "copy-ipv6-lossy.pcap")
    late = audit(CAPTURES / "copy-mid-flow.pcapng")
    assert whole["contexts"][0]["gaps"] == [] and late["contexts"][0]["gaps"] == ["no_grant"]
    assert "SRD-SEQ-5" in whole["checked"] and "SRD-SEQ-5" in late["not_checkable"]
    one_way = audit(CAPTURES / "copy-one-direction.pcapng.gz")
    assert "no_replies" in one_way["contexts"][1]["gaps"]
    assert "SRD-ACK-2" in one_way["not_checkable"]
    assert one_way["totals"]["lost"] == whole["totals"]["lost"]
    datagrams = f.read(CAPTURES / "reordering.pcap")
    assert audit("-", input=f.clean(datagrams[:2] + datagrams[3:]))["totals"]["missed"] == 1


def capture_of(tmp_path, *lines):
    (tmp_path / "s.srd").write_text("\n".join(lines))
    srdlab("run", tmp_path / "s.srd", "--plugin", PLUGIN, "--keep", "--out", tmp_path, status=0)
    return tmp_path / "s.pcap"


# The scripted peer sends these, in a context that it opened or that it granted.
SENDER = ["open as c", "inject send psn=+0 port=1 path=1 as p"]
RECEIVER = ["post send", "grant as g", "expect send as p"]


@pytest.mark.parametrize("rule, lines", [
    ("SRD-SEQ-2", SENDER + ['inject send like=p data="other"']),
    ("SRD-SEQ-4", SENDER + ["inject send psn=+2 floor=+2", "inject send psn=+3 floor=+1"]),
    ("SRD-SEQ-4", SENDER + ["inject send psn=+2 floor=+2 as q", "inject send like=q floor=+1"]),
    ("SRD-CTX-3", ["inject open nonce=5 path=1", "inject open nonce=5 path=2"]),
    ("SRD-PATH-4", ["inject open port=9 as o", "inject open like=o port=9"]),
    ("SRD-CTX-9", ["post send", "expect open as o", "inject grant of=o path=o.path+1"]),
    ("SRD-CTX-10", RECEIVER + ["inject grant copy=g window=7"]),
    ("SRD-CTX-11", RECEIVER + ["inject grant copy=g nonce=7"]),
    ("SRD-CTX-11", ["post send", "expect open as o", "inject grant of=o token=o.nonce"]),
    ("SRD-TIME-1", ["post send", "grant ack_delay_us=10001"]),
    ("SRD-ACK-2", RECEIVER + ["inject ack of=p", "inject ack psn=+1 ranges=+0:rnr"]),
    ("SRD-ACK-4", ["post read", "grant", "expect read as p", "inject ack of=p"]),
    ("SRD-ACK-5", RECEIVER + ["inject ack of=p path=p.path+1"]),
    ("SRD-ACK-5", RECEIVER + ["inject response of=p"]),
    ("SRD-RCV-1", RECEIVER + ["inject ack of=p floor=-1"]),
    ("SRD-RCV-2", RECEIVER + ["inject ack psn=-1 floor=+0"]),
    ("SRD-RCV-5", RECEIVER + ["inject ack of=p verdict=bad_rkey"]),
    ("SRD-RDMA-7", ["post read", "grant", "expect read as p", "inject response of=p size=3"])])
def test_what_a_devices_own_packets_prove(rule, lines, tmp_path):
    result = audit(capture_of(tmp_path, *lines), status=1)
    assert list(result["broken"]) == [rule]
    assert {violation["device"] for violation in result["violations"]} == {"192.0.2.2:7374"}


def test_a_wrong_crc_is_a_violation_only_if_the_network_cannot_have_made_it():
    good = f.read(CAPTURES / "ud.pcap")[0]
    crc, = struct.unpack(">I", good.payload[-4:])
    for ending, message in [(struct.pack("<I", crc), "is little-endian"),
                            (struct.pack(">I", crc ^ 0xFFFFFFFF), "lacks the final XOR"),
                            (struct.pack(">I", crc ^ 1), None)]:
        data = f.clean([good, good._replace(payload=good.payload[:-4] + ending)])
        result = audit("-", input=data, status=int(bool(message)))
        assert result["damaged_frames"] == [2]
        assert [v["message"] for v in result["violations"]] == [
            f"sent a CRC that {message}"] * bool(message)


def test_the_summary_counts_what_happened(tmp_path):
    result = audit(capture_of(
        tmp_path, "open", "post recv count=3", "inject send psn=+1 as b", "inject send psn=+0 as a",
        "inject send copy=a", "inject send like=b", "inject send psn=+2 attempt=2",
        "inject send psn=+3", "inject send psn=+4 qkey=1", "restart", "inject send psn=+5"))
    totals = result["totals"]
    expected = dict(psns=6, retransmissions=3, lost=2, spurious=1, duplicates=1, reordered=1,
                    unanswered=1, resets=1)
    assert {name: totals[name] for name in expected} == expected
    assert totals["rejections"] == {"rnr": 1, "bad_qp": 1}


def test_the_summary_points_at_the_incident():
    outage = audit(CAPTURES / "outage.pcap")
    assert 300e6 < outage["stalls"][0]["length_ns"] < 400e6
    assert (outage["stalls"][0]["cause"], outage["stalls"][0]["recovered"]) == ("loss", True)
    assert outage["totals"]["rtt_ns"]["median"] == outage["totals"]["rtt_ns"]["most"] == 200_000
    assert audit(CAPTURES / "slow-receiver.pcap")["stalls"][0]["cause"] == "rnr"
    never = audit(CAPTURES / "unreachable.pcap")["stalls"][0]
    assert (never["cause"], never["recovered"]) == ("opening", False)
    assert all(stall["recovered"] for stall in audit(CAPTURES / "tunnel.pcap")["stalls"])
    paths = audit(CAPTURES / "dead-path.pcap")["contexts"][0]["paths"]
    failing = [path for path in paths if path.get("state") == "failing"]
    assert len(failing) >= 8 and all(path["lost"] == path["packets"] for path in failing)
    for name in "outage", "bottleneck", "copy-ipv6-lossy":
        assert "failing" not in srdlab("audit", CAPTURES / f"{name}.pcap", status=0)


def test_a_missed_reply_does_not_make_idle_time_a_stall(tmp_path):
    datagrams = f.read(capture_of(tmp_path, "answer open", "answer data", "post send", "wait 1s",
                                  "post send", "expect drained"))
    assert audit("-", input=f.clean(datagrams[:3] + datagrams[4:]))["stalls"] == []


def test_a_complete_capture_is_checked_further(whole_run):
    hole = CAPTURES / "hidden-hole.pcap"
    assert list(audit(hole, "--complete-at", REFERENCE, status=1)["broken"]) == ["SRD-ACK-4"]
    for test in "network/everything", "traces/rough-with-rnr", "reliability/retransmit":
        capture = whole_run / f"{test}.pcap"
        further = audit(capture, "--complete-at", REFERENCE, "--timers", "latency=0")
        assert set(further["checked"]) - set(audit(capture)["checked"])


@pytest.mark.parametrize("name, device, cause", [
    ("rdma.pcap", "192.0.2.9:7373", "no SRD packet passes"), ("rdma.pcap", "a", "takes an address"),
    ("copy-snap-length.pcap", "127.0.0.1:7373", "snap length cut frame"),
    ("delayed-acks.pcap", REFERENCE, "--timers 'idle=10000ms ack_delay=200us'")])
def test_a_capture_that_plainly_is_not_complete_gets_no_verdict(name, device, cause):
    assert cause in srdlab("audit", CAPTURES / name, "--complete-at", device, status=2)


def test_rotated_files_are_one_input_in_any_order(tmp_path):
    datagrams = f.read(CAPTURES / "bad-lost-rejection.pcap")
    for name, part in ("c9", datagrams[:2]), ("c10", datagrams[2:4]), ("c11", datagrams[4:]):
        (tmp_path / name).write_bytes(f.clean(part))
    (tmp_path / "c12").touch()
    result = audit(*sorted(tmp_path.iterdir()), status=1)
    assert result["totals"] == audit(CAPTURES / "bad-lost-rejection.pcap", status=1)["totals"]
    assert [(v["frame"], v["file"][-3:], v["file_frame"]) for v in result["violations"]] == [
        (6, "c11", 2)] * 2
    assert "named twice" in srdlab("audit", tmp_path / "c9", tmp_path / "c9", status=2)


def test_a_context_is_chosen_by_number_or_token(tmp_path):
    capture = CAPTURES / "both-ways.pcap"
    for context in audit(capture)["contexts"]:
        for name in context["number"], context["token"]:
            result = audit(capture, "--context", name, "--extract", tmp_path / "part")
            assert result["contexts"] == [context] and result["extracted"] == context["packets"]
            assert audit(tmp_path / "part")["totals"] == result["totals"]
    assert audit(capture, "--context", "0,2")["totals"]["contexts"] == 2


@pytest.mark.parametrize("name, options, choices", [
    ("both-ways", ["--context", 3], "the contexts are numbered from 0 to 2"),
    ("outage", ["--context", 1], "the only context is number 0"),
    ("outage", ["--context", "0x1"], "the only context is number 0"),
    ("outage", ["--from", "1s"], "the capture has frames 1 to 127, over 398 ms")])
def test_an_empty_selection_says_what_there_is_to_choose_from(name, options, choices):
    reason = audit(CAPTURES / f"{name}.pcap", *options, status=2)["reason"]
    assert f"is selected; {choices}" in reason


def test_an_extract_keeps_the_openings_and_the_frames_as_they_were(tmp_path):
    def fields(path, *options):
        return subprocess.run(["tshark", "-r", path, "-Tfields", "-eframe.time_epoch", "-eeth.type",
                               "-eudp.payload", *options], capture_output=True, check=True).stdout

    capture, part = CAPTURES / "copy-ipv6-lossy.pcap", tmp_path / "part.pcapng"
    audit(capture, "--from", "frame:50", "--to", "frame:70", "--extract", part)
    assert fields(part) == fields(capture, "-Yframe.number in {1,2,50..70}") != b""
    assert "SRD-SEQ-5" in audit(part)["checked"]
    assert "2 pass" in srdlab("replay", part, "--plugin", PLUGIN, status=0)
    assert "would overwrite" in srdlab("audit", part, "--extract", part, status=2)
    assert sorted(tmp_path.iterdir()) == [part]


def test_times_count_from_the_first_frame_or_are_dates():
    capture = CAPTURES / "outage.pcap"
    inside = sum(10**8 <= d.time <= 35 * 10**7 for d in f.read(capture))
    for bounds in ("100ms", "0.35"), ("1970-01-01T00:00:00.1Z", "1970-01-01T01:00:00.35+01:00"):
        assert audit(capture, "--from", bounds[0], "--to", bounds[1])["srd_packets"] == inside + 2
    assert "--from takes a time" in srdlab("audit", capture, "--from", "noon", status=2)
    assert "lies after" in srdlab("audit", capture, "--from", "2", "--to", "1", status=2)


def test_a_files_name_stays_text(tmp_path):
    path = tmp_path / "a\nDoes not conform\033[2J"
    path.write_bytes((CAPTURES / "rdma.pcap").read_bytes()[:-1])
    output = srdlab("audit", path, status=0)
    assert "\033" not in output and "\nDoes not" not in output


def test_a_clock_that_is_set_back_hides_no_stall():
    datagrams = [d._replace(time=d.time + (10**9 if i < 20 else 0))
                 for i, d in enumerate(f.read(CAPTURES / "outage.pcap"))]
    result = audit("-", input=f.clean(datagrams))
    assert result["stalls"][0]["length_ns"] > 300e6
    assert result["warnings"][0].startswith("the clock goes back by 1 s at frame 21")


@pytest.mark.slow
def test_replies_that_a_tap_shows_late_change_no_context_and_no_replay(tmp_path):
    late = [d._replace(time=d.time + 10_000 * (d.source[3] == 2))
            for d in f.read(CAPTURES / "restart.pcap")]
    (tmp_path / "c").write_bytes(f.clean(sorted(late, key=lambda d: d.time)))
    assert [(c["opens"], c["gaps"]) for c in audit(tmp_path / "c")["contexts"]] == [(1, [])] * 2
    assert "2 pass" in srdlab("replay", tmp_path / "c", "--plugin", PLUGIN, status=0)


def test_grants_that_never_get_back_are_a_stall(tmp_path):
    capture = capture_of(tmp_path, "open as g", "repeat 5", "wait 20ms",
                         "inject open nonce=g.nonce attempt=i+1", "end")
    assert "6 OPENs and a GRANT, but no data" in srdlab("audit", capture, status=0)
    assert audit(capture)["stalls"][0]["length_ns"] > 100e6


def test_one_missing_frame_makes_complete_at_an_error(tmp_path):
    datagrams = f.read(CAPTURES / "restart.pcap")
    for missing in range(3):
        (tmp_path / "c").write_bytes(f.clean(datagrams[:missing] + datagrams[missing + 1:]))
        assert "answers a packet that the capture lacks" in srdlab(
            "audit", tmp_path / "c", "--complete-at", REFERENCE, status=2)
