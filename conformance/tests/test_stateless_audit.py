"""What audit, replay and trace make of stateless RDMA. Frames count from 1, as in the capture."""
import random
import runpy

import pytest

import frames as f
from lab import CAPTURES, PLUGIN, ROOT, audit, srdlab

CAPTURE = CAPTURES / "stateless.pcap"
DATAGRAMS = f.read(CAPTURE)
REQUESTER, RESPONDER = "192.0.2.1:7373", "192.0.2.2:7374"
OPEN, GRANT, WRITE, ACCEPTANCE, READ_REPLY, LATE_WRITE, EXPIRY = 1, 2, 3, 4, 9, 28, 31
SECOND = 10**9
crc32c = runpy.run_path(str(ROOT / "conformance/adapters/template/wire.py"))["crc32c"]


def field(frame, offset, size=8):
    return int.from_bytes(DATAGRAMS[frame - 1].payload[offset:offset + size], "big")


def changed(frame, offset, value, size=1, length=None, datagrams=DATAGRAMS):
    """The capture with one field set. `length` cuts the packet to so many bytes before its CRC."""
    data = bytearray(datagrams[frame - 1].payload[:length or -4])
    data[offset:offset + size] = value.to_bytes(size, "big")
    data[2:4] = (len(data) + 4).to_bytes(2, "big")
    packet = datagrams[frame - 1]._replace(payload=bytes(data) + crc32c(data))
    return [*datagrams[:frame - 1], packet, *datagrams[frame:]]


def paused(datagrams, pause):
    return [d._replace(time=d.time + pause * (frame >= LATE_WRITE))
            for frame, d in enumerate(datagrams, 1)]


def as_ordinary(datagrams):
    return changed(GRANT, 5, 48, length=48, datagrams=changed(GRANT, 41, 0, datagrams=datagrams))


@pytest.mark.parametrize("start", [0, GRANT])
def test_the_figures_need_no_handshake(start):
    context, = audit("-", input=f.clean(DATAGRAMS[start:]))["contexts"]
    sizes = {d.payload[16:24]: len(d.payload) - 76 if d.payload[1] == 17 else
             int.from_bytes(d.payload[52:56], "big") for d in DATAGRAMS if d.payload[1] in (17, 18)}
    wanted = dict(stateless=True, psns=8, retransmissions=3, lost=1, expired=1, spurious=1,
                  probes=6, unanswered=0, rejections={}, accepted_bytes=sum(sizes.values()),
                  gaps=["no_grant"] * bool(start))
    assert {name: context[name] for name in wanted} == wanted
    assert sum(path["lost"] for path in context["paths"]) == 1
    assert context["rtt_ns"]["least"] == 100_000


SHORT_OPEN = changed(OPEN, 5, 48, length=48)
OTHER_NONCE = changed(GRANT, 16, 7, 8)[GRANT - 1]
ALLOWANCE = 2 * 10 * SECOND // 128


@pytest.mark.parametrize("rule, device, datagrams", [
    ("SRD-STL-1", RESPONDER, SHORT_OPEN),
    ("SRD-STL-1", RESPONDER, changed(GRANT, 5, 48, length=48)[:GRANT]),
    ("SRD-STL-1", RESPONDER, changed(GRANT, 41, 3)[OPEN:]),
    ("SRD-STL-1", RESPONDER, changed(GRANT, 43, 2)[:GRANT]),
    ("SRD-STL-3", RESPONDER, [*DATAGRAMS, OTHER_NONCE]),
    ("SRD-STL-6", RESPONDER, changed(ACCEPTANCE, 26, 10)),
    ("SRD-STL-6", RESPONDER, changed(ACCEPTANCE, 26, 19)),
    ("SRD-STL-6", RESPONDER, changed(READ_REPLY, 26, 19, length=48)),
    ("SRD-STL-6", RESPONDER, changed(READ_REPLY, 26, 0, length=60)),
    ("SRD-STL-6", RESPONDER, changed(EXPIRY, 40, field(LATE_WRITE, 64) - 1, 8)),
    (None, None, changed(EXPIRY, 40, field(LATE_WRITE, 64), 8)),
    ("SRD-STL-7", RESPONDER, paused(changed(EXPIRY + 2, 40, field(ACCEPTANCE, 40) - 1, 8),
                                    5 * SECOND)),
    (None, None, paused(changed(EXPIRY + 2, 40, field(ACCEPTANCE, 40) - 1, 8), 4 * SECOND)),
    ("SRD-STL-8", RESPONDER, changed(WRITE, 64, field(ACCEPTANCE, 40) - ALLOWANCE - 1, 8)),
    (None, None, changed(WRITE, 64, field(ACCEPTANCE, 40) - ALLOWANCE, 8)),
    ("SRD-STL-10", REQUESTER, as_ordinary(DATAGRAMS)[:WRITE]),
    ("SRD-STL-10", REQUESTER, changed(WRITE, 1, 6, datagrams=changed(WRITE, 5, 56))[:WRITE]),
    (None, None, changed(WRITE, 1, 6, datagrams=changed(WRITE, 5, 56))[OPEN:WRITE]),
    ("SRD-EXT-9", RESPONDER, as_ordinary(DATAGRAMS)[:GRANT] + [DATAGRAMS[ACCEPTANCE - 1]]),
    ("SRD-SEQ-2", REQUESTER, changed(LATE_WRITE + 1, 40, 1)),
    ("SRD-ACK-5", RESPONDER, changed(ACCEPTANCE, 24, field(ACCEPTANCE, 24, 1) ^ 1)),
    (None, None, [*DATAGRAMS, changed(GRANT, 32, field(GRANT, 32) + 99, 8)[GRANT - 1]]),
])
def test_what_the_packets_prove(rule, device, datagrams):
    result = audit("-", input=f.clean(datagrams), status=int(bool(rule)))
    assert {(v["requirement"], v["device"]) for v in result["violations"]} == (
        {(rule, device)} if rule else set())


def test_no_choice_or_order_of_good_packets_shows_a_violation():
    rng = random.Random(1)
    for _ in range(40):
        chosen = rng.choices(DATAGRAMS, k=rng.randint(1, 80))
        audit("-", input=f.clean(d._replace(time=i * 1000) for i, d in enumerate(chosen)))


@pytest.mark.parametrize("device", [REQUESTER, RESPONDER])
def test_a_complete_capture_passes_at_either_end(device):
    assert "SRD-STL-6" in audit(CAPTURE, "--complete-at", device)["checked"]


def test_replay_leaves_it_out_and_says_so(tmp_path):
    ordinary = f.read(CAPTURES / "rdma.pcap")
    scenarios = []
    for datagrams in ordinary, ordinary + [d._replace(time=d.time + SECOND) for d in DATAGRAMS]:
        (tmp_path / "c.pcap").write_bytes(f.clean(datagrams))
        scenarios.append(srdlab("replay", tmp_path / "c.pcap", "--print", "--role", "sender",
                                status=0).splitlines())
    warning = f"srdlab: warning: a replay leaves out stateless RDMA, which is {len(DATAGRAMS)} of"
    assert [line for line in scenarios[1] if not line.startswith(warning)] == scenarios[0]
    assert warning in srdlab("replay", CAPTURE, status=2)


def test_a_trace_takes_an_expired_write_for_one_that_arrived():
    assert "packets: 11, lost: 1," in srdlab("trace", CAPTURE, status=0)


@pytest.mark.parametrize("start", [0, 10])
@pytest.mark.parametrize("kind, trouble", [
    ("random-loss", ["netem delay 100us loss 5%"]),
    ("outage", ["netem delay 100us loss 100%", "wait 50ms", "netem delay 100us"])])
def test_the_cause_of_a_slow_transfer_is_named(kind, trouble, start, tmp_path):
    (tmp_path / "s.srd").write_text("\n".join([
        "hosts a b", "extensions stateless", "netem delay 100us",
        "stream stateless=1 op=write count=60 size=100000 depth=8", "wait 2ms", *trouble,
        "expect drained"]))
    srdlab("run", tmp_path / "s.srd", "--plugin", PLUGIN, "--keep", "--out", tmp_path, status=0)
    result = audit("-", input=f.clean(f.read(tmp_path / "s.pcap")[start:]))
    assert kind in [cause["kind"] for cause in result["diagnosis"][:2]]
    assert result["contexts"][0]["stateless"]
