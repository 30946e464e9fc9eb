"""What audit says of the IP tunnel's messages, and what it must not say."""
import os
import random
import subprocess
import sys

import pytest

from lab import BUILD, CAPTURES, ENVIRONMENT, ROOT, audit, srdlab

sys.path.append(str(ROOT / "dissector/tests"))
import craft_tunnel as t  # noqa: E402
import shark  # noqa: E402
from craft import RNR, Type, patched, pcap  # noqa: E402
from craft_tunnel import V4, V6, VECTORS  # noqa: E402

SEEDS = range(*map(int, os.environ.get("SRDLAB_TUNNEL_SEEDS", "0..12").split("..")))
SECOND = 10**6
FLOWS_KEPT = 4096


def audit_of(frames, *options):
    return audit("-", *options, input=pcap(frames), status=None)


def broken(result):
    return {rule for rule in result["broken"] if rule.startswith("SRD-TUN")}


def test_the_vectors():
    for vector, frame in zip(VECTORS, t.vector_frames()):
        result = audit_of([frame])
        assert result["tunnel_messages"] == 1
        assert set(result["broken"]) == (set() if vector.get("canonical") else {"SRD-TUN-1"})
        if "error" in vector:
            assert result["violations"][0]["message"].endswith(f"({vector['error']})")


def test_only_a_send_to_the_tunnels_qp_and_key_is_a_message():
    others = [{"qkey": t.QKEY ^ 1}, {"dest_qp": 1, "src_qp": t.QP}, {"flags": 1},
              {"kind": Type.WRITE}]
    frames = [t.send(V4, psn, b"junk", **fields) for psn, fields in enumerate(others)]
    result = audit_of([*frames, V4.ud(dest_qp=t.QP, qkey=t.QKEY)])
    assert (result["srd_packets"], result["tunnel_messages"], broken(result)) == (5, 0, set())


def test_transmissions_of_one_psn_count_once_even_if_cut(tmp_path):
    frames = [t.send(V4, psn, t.hello(), attempt).but(snap=snap)
              for psn, snap in enumerate([None, 44, None]) for attempt in range(3)]
    (tmp_path / "c.pcap").write_bytes(pcap([V4.ack(2), *frames]))
    assert "\n  3 tunnel messages\n" in srdlab("audit", tmp_path / "c.pcap", status=0)


def life(rng, context, number, fault):
    """One endpoint's messages from a start to a stop. The fault is in one of the later ones."""
    ports = [(40000 + rng.randrange(3), 5001 + index) for index in range(rng.randint(1, 5))]
    flows = [{"flow": number + index, "sequence": rng.choice([0, 2**31 - 5, 2**32 - 5]), "lag": 0,
              "protocol": rng.choice([t.TCP, t.UDP]), "ports": pair}
             for index, pair in enumerate(ports)]
    messages, at = [t.hello(), t.probe(576)], rng.randrange(len(flows), 150)
    for index in range(150):
        flow = flows[index] if index < len(flows) else rng.choice(flows)
        flow["sequence"] += 1
        most = flow["lag"] + 1
        flow["lag"] = most if rng.random() < 0.7 else rng.randint(0, most)
        used = flow | (FAULTS[fault](rng, flow, most) if fault and index == at else {})
        inner = t.inner(context, rng.randbytes(8), used["protocol"], used["ports"])
        message = t.ordered(inner, used["flow"], used["sequence"], used["lag"])
        messages.append(used.get("edit", bytes)(message))
        if rng.random() < 0.1:
            messages.append(t.unordered(t.inner(context, b"same", t.UDP)))
    return messages


def flip_an_address(rng, message):
    at = 12 + rng.choice(range(12, 20) if message[12] == 0x45 else range(8, 40))
    return patched(message, at, bytes([message[at] ^ 1 << rng.randrange(8)]))


FAULTS = {
    "SRD-TUN-1": lambda rng, flow, most: {"edit": rng.choice([
        lambda message: message[:rng.randrange(len(message))],
        lambda message: patched(message, 1, bytes([1 << rng.randrange(8)]))])},
    "SRD-TUN-2": lambda rng, flow, most: {"edit": lambda message: flip_an_address(rng, message)},
    "SRD-TUN-7": lambda rng, flow, most: {"sequence": flow["sequence"] - 1, "lag": most - 1},
    "SRD-TUN-8": lambda rng, flow, most: rng.choice([
        {"protocol": t.TCP + t.UDP - flow["protocol"]}, {"ports": (9, flow["ports"][1])},
        {"ports": (flow["ports"][0], 9)}]),
    "SRD-TUN-9": lambda rng, flow, most: {"lag": most + rng.choice([1, 2, 60000])},
}


def transmit(rng, context, messages, start):
    """With retransmissions, and with late retries under new PSNs as after an RNR."""
    queue = [(start + 100 * index, message) for index, message in enumerate(messages)]
    queue += [(us + rng.randrange(20000), message) for us, message in queue if rng.random() < 0.1]
    return [t.send(context, psn, message, attempt, lag=psn).but(us=us + 700 * attempt)
            for psn, (us, message) in enumerate(sorted(queue))
            for attempt in range(rng.choice([1, 1, 1, 3]))]


def traffic(rng, fault=None):
    """Several senders and peers use the same flow numbers. One sender restarts with other numbers,
    and after 10 s takes the first ones again."""
    first, number = rng.choice([V4, V6]), rng.choice([2**32 - 2, rng.getrandbits(32)])
    lives = [(first, number, 0, fault), (t.back(first), number, 0, None),
             (first.but(receiver=first.receiver + "2"), number, 0, None),
             (first.but(token=7), number + 1000, 40000, None),
             (first.but(token=8), number, 10 * SECOND + 40000, None)]
    frames = [frame for context, flow, start, mistake in lives
              for frame in transmit(rng, context, life(rng, context, flow, mistake), start)]
    return sorted(frames, key=lambda frame: frame.us)


def degrade(rng, frames):
    """Starts late, and drops, duplicates, delays, cuts and damages frames."""
    keep, jitter = rng.choice([1, 0.9, 0.3]), rng.choice([0, 1000, 4 * SECOND])
    kept = []
    for frame in frames[rng.choice([0, rng.randrange(len(frames) // 2)]):]:
        for _ in range((rng.random() < keep) * rng.choice([1, 1, 2])):
            damaged = patched(frame.payload, rng.randrange(40, len(frame.payload)), b"?")
            change = rng.choice([{}] * 6 + [{"snap": rng.randrange(56)}, {"payload": damaged}])
            kept.append(frame.but(us=frame.us + rng.randint(0, jitter), **change))
    return sorted(kept, key=lambda frame: frame.us)


def test_a_correct_endpoint_is_never_accused():
    for seed in SEEDS:
        rng = random.Random(seed)
        frames = traffic(rng)
        assert audit_of(frames)["tunnel_messages"] == sum(f.payload[25] == 0 for f in frames)
        for capture in frames, degrade(rng, frames), degrade(rng, frames):
            result = audit_of(capture)
            assert result["broken"] == {}, seed
            assert set(FAULTS) <= set(result["checked"]) and "SRD-TUN-4" in result["not_checkable"]


@pytest.mark.parametrize("rule", FAULTS)
def test_one_faulty_message_is_found_and_blamed_on_its_own_rule(rule):
    for seed in SEEDS:
        rng = random.Random(seed)
        frames = traffic(rng, rule)
        result = audit_of(frames)
        assert (result["verdict"], set(result["broken"])) == ("fail", {rule}), seed
        assert {found["device"] for found in result["violations"]} <= {
            "192.0.2.1:7380", "[2001:db8::1]:7380"}
        assert set(audit_of(degrade(rng, frames))["broken"]) <= {rule}, seed


def test_an_inner_packet_of_the_other_ip_version():
    mapped = V4.but(sender="::ffff:192.0.2.1", receiver="::ffff:192.0.2.2")
    for outer, inner in (V4, V6), (V6, V4), (V4, mapped):
        assert broken(audit_of([t.send(outer, 0, t.ordered(t.inner(inner)))])) == {"SRD-TUN-2"}


def test_a_lowered_floor_is_found_in_either_order():
    frames = [t.send(V4, psn, t.ordered(t.inner(V4), 1, 10 + psn, 2 * psn)) for psn in (0, 1)]
    assert broken(audit_of(frames)) == broken(audit_of(frames[::-1])) == {"SRD-TUN-9"}


@pytest.mark.parametrize("others, us, is_found", [
    (0, 5 * SECOND - 1, True), (0, 5 * SECOND, False),
    (FLOWS_KEPT - 1, SECOND, True), (FLOWS_KEPT, SECOND, False)])
def test_how_long_a_flow_number_is_remembered(others, us, is_found):
    frames = [t.send(V4, flow, t.ordered(t.inner(V4), flow)).but(us=0)
              for flow in range(1 + others)]
    again = t.send(V4, len(frames), t.ordered(t.inner(V4, ports=(1, 2)), 0)).but(us=us)
    assert broken(audit_of([*frames, again])) == ({"SRD-TUN-8"} if is_found else set())


def start_up(steps):
    """A complete capture at V4's sender. A step is the context, the message and its verdict."""
    frames, psns = [], {}
    for context, message, verdict in steps:
        if context not in psns:
            frames += [context.open(), context.grant()]
        psn = psns[context] = psns.get(context, -1) + 1
        frames.append(t.send(context, psn, message))
        if verdict is not None:
            frames.append(context.ack(psn, floor=psn, verdict=verdict))
    return frames


PEER = t.back(V4)
HELLO, PROBE = (PEER, t.hello(600), 0), (V4, t.probe(600), 0)
FULL, TOO_LARGE = ((V4, t.ordered(t.inner(V4, bytes(size - 40))), 0) for size in (600, 601))
DATAGRAM = V4, t.unordered(t.inner(V4, protocol=t.UDP)), 0


@pytest.mark.parametrize("steps, obstacle", [
    ([HELLO, PROBE, FULL], None),
    ([(PEER, t.hello(600, 3), 0), PROBE, DATAGRAM], None),
    ([HELLO, (V4, t.probe(600), RNR), PROBE, FULL], None),
    ([HELLO, PROBE, (PEER, t.hello(576), 0), (V4, t.probe(0), 0), FULL], None),
    ([PROBE, FULL], "no HELLO"),
    ([(V4, t.hello(), 0), (PEER.but(sender="192.0.2.3"), t.hello(), 0), PROBE, FULL], "no HELLO"),
    ([HELLO, (V4, t.probe(700), 0), TOO_LARGE], "smaller mtu"),
    ([HELLO, PROBE, DATAGRAM], "does not take UDP"),
    ([HELLO, FULL], "no PROBE"),
    ([PROBE, HELLO, FULL], "no PROBE"),
    ([HELLO, (V4, t.probe(599), 0), FULL], "no PROBE"),
    ([HELLO, (V4, t.probe(600), None), FULL], "no PROBE"),
    ([HELLO, (V4, t.probe(600), RNR), FULL], "no PROBE"),
])
def test_only_a_complete_capture_shows_a_start_without_leave(steps, obstacle):
    frames = start_up(steps)
    result = audit_of(frames, "--complete-at", "192.0.2.1:7380", "--timers", "ack_delay=0")
    found = [v["message"] for v in result["violations"] if v["requirement"].startswith("SRD-TUN")]
    assert result["checked"]["SRD-TUN-4"] == 1
    assert [obstacle in message for message in found] == ([True] if obstacle else [])
    assert broken(audit_of(frames)) == set()


@pytest.mark.once
@pytest.mark.parametrize("version", ["4", "6"])
def test_the_references_traffic_passes_and_wireshark_finds_the_file_in_it(version, tmp_path):
    if not os.access("/dev/net/tun", os.W_OK):
        pytest.skip("NOT TESTED: a capture of srd-tunnel, because there is no /dev/net/tun")
    path, size = tmp_path / "c.pcap", 200000
    subprocess.run([CAPTURES / "record-tunnel", BUILD / "bin/srd-tunnel", version, str(size), "7",
                    path], check=True, env=ENVIRONMENT, timeout=120)
    result = audit(path)
    assert set(FAULTS) <= set(result["checked"]) and result["totals"]["retransmissions"] > 0
    lines = shark.tshark("-q", "-z", "follow,tcp,raw,0", capture=path.read_bytes()).splitlines()
    sent = bytes.fromhex("".join(line for line in lines[6:-1] if not line.startswith("\t")))
    assert sent == "".join(f"{number + 1}\n" for number in range(size)).encode()[:size]
