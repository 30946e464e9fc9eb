"""A target's first inputs, from the suite's scenarios, captures/, the spec's vectors and seeds/."""
import functools
import gzip
import json
import re
import runpy
import shlex
import struct
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Callable, Iterable, Iterator

from targets import ROOT, Setup, Target

SEEDS = ROOT / "fuzz/seeds"
SUITE = ROOT / "conformance/suite"
MAX_SEED_SIZE = 4000
RAW_IP, ETHERNET, COOKED, COOKED_2 = 101, 1, 113, 276
Frame = tuple[int, int, bytes]


def frames_of(path: Path) -> list[Frame]:
    """Returns no frames unless the capture is in the format that srdlab writes."""
    data, frames, at = path.read_bytes(), [], 24
    while data.startswith(b"\x4d\x3c\xb2\xa1") and data[20] == RAW_IP and at < len(data):
        seconds, nanoseconds, size, _ = struct.unpack_from("<4I", data, at)
        frames.append((seconds, nanoseconds, data[at + 16:at + 16 + size]))
        at += 16 + size
    return frames


def pcap(frames: Iterable[Frame], link: int = RAW_IP, framing: bytes = b"") -> bytes:
    return struct.pack("<IHHIIII", 0xA1B23C4D, 2, 4, 0, 0, 65535, link) + b"".join(
        struct.pack("<4I", *time, *[len(framing + ip)] * 2) + framing + ip for *time, ip in frames)


def pcapng(frames: Iterable[Frame]) -> bytes:
    def block(kind: int, body: bytes) -> bytes:
        body += bytes(-len(body) % 4)
        return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)

    return (block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))
            + block(1, struct.pack("<HHIHHI", RAW_IP, 0, 0, 9, 1, 9))
            + b"".join(block(6, struct.pack("<5I", 0, 0, time, len(ip), len(ip)) + ip)
                       for _, time, ip in frames))


def truncated(frames: list[Frame]) -> list[Frame]:
    while len(pcap(frames)) > MAX_SEED_SIZE and len(frames) > 3:
        frames = frames[:len(frames) * 3 // 4]
    return frames


def vectors(name: str) -> list[bytes]:
    listed = json.loads((ROOT / f"spec/{name}.json").read_text())["vectors"]
    return [bytes.fromhex(vector["hex"]) for vector in listed]


def tunnel_send(message: bytes) -> bytes:
    wire = template_codec()
    return bytes(wire["encode"](wire["Packet"](wire["Type"].SEND, 7380, 1, dest_qp=0x4950,
                                               qkey=0x54554E31, body=message)))


@functools.cache
def template_codec() -> dict[str, Any]:
    return runpy.run_path(str(ROOT / "conformance/adapters/template/wire.py"))


def packets(_: Setup) -> Iterator[bytes]:
    flows = [frames for path in sorted(ROOT.glob("captures/*.pcap")) if (frames := frames_of(path))]
    yield from (pcap(truncated(frames)) for frames in flows)
    headers = flows[0][0][2][:28]
    for datagram in [*vectors("vectors"), *vectors("extension-vectors"),
                     *vectors("stateless-vectors"), *map(tunnel_send, vectors("tunnel-vectors"))]:
        yield pcap([(0, 1, headers + datagram)])


def roce(_: Setup) -> Iterator[bytes]:
    """Short runs of the tests' endpoints, in each framing, seen from either end."""
    model = runpy.run_path(str(ROOT / "conformance/tests/roce_endpoints.py"))
    rough = {"loss": 0.1, "duplicate": 0.05, "reorder": 0.05, "not_ready": 0.2, "marks": 0.05}
    for seed in range(20):
        run = model["Run"](seed, **rough, mtu=256, messages=5)
        seen = model["introduction"](run) * (seed % 3 == 0) + run.seen[1 + seed % 2][:40]
        # Only a frame with an even timestamp gets its ICRC corrected.
        yield model["capture"]([(time - time % 2, *rest) for time, *rest in seen],
                               model["FRAMINGS"][seed % 5])
    # In a long input, few mutations would hit any one kind of packet.
    kinds = {entry[2].opcode: [(0, *entry[1:])] for entry in model["Run"](0, mtu=256).seen[1]}
    for index, seen in enumerate([*[model["introduction"](run)] * 5, *kinds.values()]):
        yield model["capture"](seen, model["FRAMINGS"][index % 5])


def both_protocols(setup: Setup) -> Iterator[bytes]:
    yield from packets(setup)
    yield from roce(setup)


def captures(setup: Setup) -> Iterator[bytes]:
    yield from both_protocols(setup)
    frames = frames_of(ROOT / "captures/rdma.pcap")[:4]
    yield from (pcapng(frames), gzip.compress(pcap(frames), mtime=0))
    yield pcap(frames, ETHERNET, bytes(12) + bytes.fromhex("810000070800"))
    yield pcap(frames, COOKED, bytes(14) + b"\x08\x00")
    yield pcap(frames, COOKED_2, b"\x08\x00" + bytes(18))


def scenarios(setup: Setup) -> Iterator[bytes]:
    yield from (path.read_bytes() for path in sorted(SUITE.glob("scenarios/**/*.srd")))
    with tempfile.NamedTemporaryFile() as file:
        for path in sorted(ROOT.glob("captures/*.pcap")):
            Path(file.name).write_bytes(pcap(frames_of(path)[:16]))
            for role in "receiver", "sender":
                yield subprocess.run([setup.plain / "bin/srdlab", "replay", file.name, "--print",
                                      "--role", role], capture_output=True).stdout


def steps(scenario: bytes) -> bytes:
    """Drops the lines that only state an outcome, and caps counts so that the seed runs quickly."""
    idle = rb"(title|rule|needs|format|check|assume|expect (no|nothing|memory|counter))\b|$"
    lines = (re.sub(rb"\s+", b" ", line.split(b"#")[0]).strip() for line in scenario.splitlines())
    text = b"".join(line + b"\n" for line in lines if not re.match(idle, line))
    return re.sub(rb"(count=|repeat )\d{3,}", rb"\g<1>70", text)


def stateful_inputs(setup: Setup, has_network: bool) -> Iterator[bytes]:
    return (steps(text) for text in scenarios(setup)
            if bool(re.search(rb"^hosts ", text, re.MULTILINE)) == has_network)


def roce_steps(_: Setup) -> Iterator[bytes]:
    return (steps(path.read_bytes()) for path in sorted(SUITE.glob("roce/**/*.srd")))


def netem(setup: Setup) -> Iterator[bytes]:
    for text in scenarios(setup):
        yield from re.findall(rb"^(?:netem .*?(?=delay|loss|rate|dup)|timers )(.*)", text, re.M)
    yield from (b"[2001:db8::1]:7373", b"192.0.2.1:7373", b"2024-05-01T10:00:00Z", b"1.5s", b"7")
    yield from (b"device=1 op=send size=1..64 wr=3..9 every=2 rnr 5ms", b"status reset sent",
                b"hold 1ms", b"kill path 3", b"wr=5 kill device")


def traces(_: Setup) -> Iterator[bytes]:
    return (path.read_bytes()[:MAX_SEED_SIZE] for path in sorted(SUITE.glob("traces/*")))


def replies(setup: Setup) -> Iterator[bytes]:
    with tempfile.NamedTemporaryFile() as file:
        command = shlex.join([str(setup.plain / "bin/srd-ref-iut")]) + " | tee " + file.name
        subprocess.run([setup.plain / "bin/srdlab", "run", SEEDS / "conversation.srd", "--iut",
                        command], capture_output=True, check=True)
        yield file.read()


def device(_: Setup) -> Iterator[bytes]:
    """Encodes actions of targets/device.c: post a receive WR and a send WR, then let time pass."""
    for opcode in range(3):
        yield bytes([0, 0, 2, 0, 1, 100, 50, 0, 1, 0, opcode, 1, 0, 16, 0, 0, opcode % 2, 0, 1, 0,
                     200, 0, 5, 12, 3, 0])


def card(_: Setup) -> Iterator[bytes]:
    """Encodes actions of targets/card.c: each operation with a receive WR, and each command."""
    for operation in range(3):
        yield bytes([0, 2, 0, 0, 1, 0, operation, 0, 5, 12, 3, 0, 1])
    for command in range(16):
        yield bytes([0, 2, 0, 0, 1, 0, 0, 0, 0, command, 0, 5, 12])


def stateless(_: Setup) -> Iterator[bytes]:
    """Encodes actions of targets/stateless.c: a WR, an incident at each point of it, and calm."""
    tick, deliver, flush = [5, 6], [3, 1], [3, 20]
    calm = (tick + flush + [5, 9] + flush) * 3
    replays = [byte for back in range(8) for byte in (1, back, 0)]
    strangers = [byte for back in range(4) for byte in (1, back, 0x80)]
    forgeries = [[1, 0, 1, 0xC0 | field, 1] for field in (29, 30, 31)]  # cookie, clock, expires
    next_period = [5, 0x40 | 23, *deliver, 5, 0x40 | 21]  # of the responder's cookies
    incidents: list[list[int]] = [[], [4, 2, 1], [5, 0x40 | 12], [5, 26], [7, 0], [1, 1, 0x40],
                                  next_period, strangers, *forgeries]
    for opcode, size in (1, 100), (1, 3000), (2, 3000), (0x82, 100):  # The last lacks access.
        for point in range(1, 5):
            for incident in incidents:
                post = [0, opcode, *divmod(size, 256)]
                yield bytes([2 * point] + post + (tick + deliver) * point + incident + calm
                            + replays + post + calm)
    yield bytes([0, 0, 1, 0, 100] + (tick + deliver) * 4)  # It ends before the lease does.


def messages(_: Setup) -> Iterator[bytes]:
    """Yields each vector, and again with what makes targets/message.c cut it into segments."""
    for vector in json.loads((ROOT / "spec/tunnel-vectors.json").read_text())["vectors"]:
        message = bytes.fromhex(vector["hex"])
        yield message
        if len(message) > 52:
            start = 40 if message[12] >> 4 == 6 else message[12] % 16 * 4
            yield message[:6] + struct.pack(">HBHB", 2, 1, start, 16) + message[12:]


def reorder(_: Setup) -> Iterator[bytes]:
    """Encodes a script of ref/tunnel/tests/reorder_model.c: a burst in reverse, then a pause."""
    for most_held in 2, 30:
        burst = b"".join(bytes([flow, place, 20, 40]) for place in (9, 7, 4, 3) for flow in (0, 1))
        yield bytes([3, most_held, 255, 255, 255, 250]) + burst + bytes([230, 255, 0, 0])


def tunnel(_: Setup) -> Iterator[bytes]:
    """Encodes steps of targets/tunnel.c: a HELLO, disordered and forged packets, and traffic."""
    def message(kind: int, lag_or_mtu: int, sequence: int, flipped: int = 0) -> bytes:
        return bytes([0, 0, 9, kind, 3, *lag_or_mtu.to_bytes(2, "big"), sequence, flipped,
                      flipped > 0])

    for settings in range(8):
        packets = b"".join(message(4, number - 126, number) for number in (129, 127, 126, 127, 128))
        packets += b"".join(message(20, 0, at, flipped=at) for at in (15, 19, 23, 39))
        yield (bytes([settings]) + message(9, 1400, 0) + bytes([4, 10]) + packets
               + bytes([3, settings, 200, 20, 4, 16]) + message(3, 0, 0) + bytes([4, 10]))


GENERATORS: dict[str, Callable[[Setup], Iterator[bytes]]] = {
    "peer": lambda setup: stateful_inputs(setup, False),
    "network": lambda setup: stateful_inputs(setup, True),
    "device": device, "card": card, "stateless": stateless,
    "codec": packets, "dissector": both_protocols, "capture": captures,
    "roce-codec": roce, "roce-flows": roce, "roce-peer": roce_steps,
    "scenario": scenarios, "trace": traces, "netem": netem, "replies": replies,
    "message": messages, "reorder": reorder, "tunnel": tunnel,
}


def seeds(setup: Setup, target: Target) -> list[bytes]:
    own = [path.read_bytes() for path in sorted((SEEDS / target.name).glob("*"))]
    return [*own, *filter(None, GENERATORS[target.name](setup))]
