"""growth.py SRDLAB: CPU time and peak memory for each input, at a usual size and ten times it."""
import gzip
import json
import os
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable, Iterable

FACTOR = 10
RUNS = 2
PCAP_HEADER = 24
RECORD_HEADER = 16
SOURCE_AT = RECORD_HEADER + 12
STREAM = """hosts a b
netem delay 20us 5us loss 1%
stream count={} size=16 max_size=400 depth=128
expect drained
"""
SHORT = "rule SRD-ACK-2\ncheck 1 = 1\n"

Arguments = list[str | Path]


def block(kind: int, body: bytes) -> bytes:
    body += bytes(-len(body) % 4)
    return struct.pack("=II", kind, len(body) + 12) + body + struct.pack("=I", len(body) + 12)


class Inputs:
    """Each kind makes an input of that size, and returns the arguments that read it."""

    def __init__(self, srdlab: Path, folder: Path) -> None:
        self.srdlab = srdlab
        self.folder = folder
        self.plugin: Arguments = ["--plugin", srdlab.parents[1] / "lib/srd-ref.so"]
        self.made = 0
        seed = self.new_folder()
        subprocess.run([srdlab, *self.stream(1000), "--keep", "--out", seed], check=True,
                       stdout=subprocess.DEVNULL)
        self.report = json.loads((seed / "report.json").read_text())
        capture = next(seed.glob("*.pcap")).read_bytes()
        self.header = capture[:PCAP_HEADER]
        self.records: list[bytes] = []
        at = PCAP_HEADER
        while at < len(capture):
            end = at + RECORD_HEADER + struct.unpack_from("=I", capture, at + 8)[0]
            self.records.append(capture[at:end])
            at = end

    def new_folder(self) -> Path:
        self.made += 1
        (self.folder / str(self.made)).mkdir()
        return self.folder / str(self.made)

    def file(self, name: str, content: str | bytes) -> Path:
        path = self.new_folder() / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def run(self, scenario: str) -> Arguments:
        return ["run", self.file("s.srd", scenario), *self.plugin]

    def traffic(self, packets: int) -> Iterable[bytes]:
        """The seed again and again, each time a second later and between other hosts."""
        for index in range(packets):
            copy, at = divmod(index, len(self.records))
            record = bytearray(self.records[at])
            struct.pack_into("=I", record, 0, copy)
            record[SOURCE_AT + 1:SOURCE_AT + 3] = copy.to_bytes(2, "big")
            record[SOURCE_AT + 5:SOURCE_AT + 7] = copy.to_bytes(2, "big")
            yield bytes(record)

    def capture(self, packets: int) -> Path:
        return self.file("c.pcap", self.header + b"".join(self.traffic(packets)))

    def lines(self, size: int) -> Arguments:
        return self.run("rule SRD-ACK-2\n" + "check 1 = 1\n" * size)

    def stream(self, size: int) -> Arguments:
        return self.run(STREAM.format(size))

    def adapter(self, size: int) -> Arguments:
        return ["run", self.file("s.srd", STREAM.format(size))]

    def completions(self, size: int) -> Arguments:
        return self.run(f"hosts a b\nrepeat {size}\npost recv on=b\npost send\nwait 100us\nend\n"
                        f"rule SRD-ACK-2\nrepeat {size}\nexpect received on=b\nend\n")

    def answers(self, size: int) -> Arguments:
        return self.run(f"answer open\nrepeat {size}\nanswer data times=1\npost send\n"
                        f"wait 100us\nend\n{SHORT}")

    def injections(self, size: int) -> Arguments:
        return self.run(f"open\nrepeat {size}\npost recv\ninject send\nwait 100us\nend\n{SHORT}")

    def scenarios(self, size: int) -> Arguments:
        folder = self.new_folder()
        for index in range(size):
            (folder / f"test-{index:06}.srd").write_text(SHORT)
        return ["run", folder, "--filter", "test-000000", *self.plugin]

    def deviations(self, size: int) -> Arguments:
        text = "".join(f"group/test-{index} SRD-ACK-2\n" for index in range(size))
        return [*self.run(SHORT), "--deviations", self.file("known", text)]

    def netem(self, size: int) -> Arguments:
        return self.run("hosts a b\n" + "netem delay 20us 5us loss 1% rate 1gbit\n" * size + SHORT)

    def trace(self, size: int) -> Arguments:
        return ["trace", self.file("t.trace", "delay 20us\ndrop\n" * (size // 2))]

    def ping(self, size: int) -> Arguments:
        return ["trace", self.file("ping.log", "".join(
            f"64 bytes from 192.0.2.1: icmp_seq={(index + 1) % 65536} ttl=64 "
            f"time=1.{index % 97} ms\n" for index in range(size)))]

    def rows(self, size: int) -> Arguments:
        return ["trace", self.file("t.csv", "seq,delay_us\n" + "".join(
            f"{index},{100 + index % 97}\n" for index in range(size)))]

    def columns(self, size: int) -> Arguments:
        return ["trace", self.file("t.csv", "delay_us" + ",other" * size + "\n"
                                   + ("100" + ",1" * size + "\n") * 100)]

    def reports(self, size: int) -> Arguments:
        test = {key: value for key, value in self.report["tests"][0].items()
                if key not in ("transcript", "capture", "plots", "perfetto", "traffic")}
        tests = [{**test, "name": f"test-{index}"} for index in range(size)]
        report = self.file("report.json", json.dumps({**self.report, "tests": tests}))
        return ["merge", report.parent, "--out", self.new_folder()]

    def audit(self, size: int) -> Arguments:
        return ["audit", self.capture(size)]

    def packed(self, size: int) -> Arguments:
        return ["audit", self.file("c.gz", gzip.compress(self.capture(size).read_bytes(), 1))]

    def extract(self, size: int) -> Arguments:
        return [*self.audit(size), "--extract", self.new_folder() / "part.pcapng"]

    def contexts(self, size: int) -> Arguments:
        first = self.records[0]
        return ["audit", self.file("c.pcap", self.header + b"".join(
            first[:SOURCE_AT] + struct.pack(">I", 11 << 24 | index) + first[SOURCE_AT + 4:]
            for index in range(size)))]

    def interfaces(self, size: int) -> Arguments:
        blocks = [block(0x0A0D0D0A, struct.pack("=IHHq", 0x1A2B3C4D, 1, 0, -1))]
        for index, record in enumerate(self.traffic(size)):
            blocks += [block(1, struct.pack("=H6x", 101)),
                       block(6, struct.pack("=3I", index, 0, index) + record[8:])]
        return ["audit", self.file("c.pcapng", b"".join(blocks))]

    def rotated(self, size: int) -> Arguments:
        folder = self.new_folder()
        for index, record in enumerate(self.traffic(size)):
            (folder / f"{index:06}").write_bytes(self.header + record)
        return ["audit", *sorted(folder.iterdir())]

    def replay(self, size: int) -> Arguments:
        seed = self.new_folder()
        subprocess.run([self.srdlab, *self.stream(size), "--keep", "--out", seed], check=True,
                       stdout=subprocess.DEVNULL)
        return ["replay", seed / "s.pcap", *self.plugin]

    def trace_of_capture(self, size: int) -> Arguments:
        return ["trace", self.capture(size)]


KINDS: list[tuple[str, int, Callable[[Inputs, int], Arguments]]] = [
    ("Scenario: lines", 10_000, Inputs.lines),
    ("Scenario: netem steps", 2_000, Inputs.netem),
    ("Scenario: messages, plugin", 2_000, Inputs.stream),
    ("Scenario: completions waiting", 1_000, Inputs.completions),
    ("Scenario: answers", 1_000, Inputs.answers),
    ("Scenario: injected packets", 1_000, Inputs.injections),
    ("Adapter: messages", 300, Inputs.adapter),
    ("Folder: scenarios", 1_000, Inputs.scenarios),
    ("Deviations: lines", 1_000, Inputs.deviations),
    ("Trace: lines", 100_000, Inputs.trace),
    ("Ping log: replies", 10_000, Inputs.ping),
    ("CSV: rows", 20_000, Inputs.rows),
    ("CSV: columns", 200, Inputs.columns),
    ("Merge: tests", 250, Inputs.reports),
    ("Audit: packets", 30_000, Inputs.audit),
    ("Audit: packets, gzip", 10_000, Inputs.packed),
    ("Audit: packets, --extract", 10_000, Inputs.extract),
    ("Audit: contexts", 2_000, Inputs.contexts),
    ("Audit: interfaces", 2_000, Inputs.interfaces),
    ("Audit: files", 200, Inputs.rotated),
    ("Replay: messages", 1_000, Inputs.replay),
    ("Trace of a capture: packets", 10_000, Inputs.trace_of_capture),
]


def cost(command: Arguments, folder: Path) -> tuple[float, float]:
    """Milliseconds and MiB. A child of this process would start with its peak, hence time(1)."""
    with open(folder / "errors", "wb") as errors:
        child = subprocess.Popen(["/usr/bin/time", "-f", "%M", "-o", folder / "peak", *command],
                                 stdout=subprocess.DEVNULL, stderr=errors)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        sys.exit(f"{command[1]} gave {child.returncode}: {(folder / 'errors').read_text()}")
    return 1000 * (usage.ru_utime + usage.ru_stime), int((folder / "peak").read_text()) / 1024


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    srdlab = Path(sys.argv[1]).resolve()
    print(f"| Input | Usual | CPU ms | at {FACTOR}x | Ratio | Peak MiB | at {FACTOR}x | Ratio |")
    print("|---|" + "---:|" * 7)
    for name, size, make in KINDS:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            inputs = Inputs(srdlab, folder)
            commands = [[srdlab, *make(inputs, count)] for count in (size, FACTOR * size)]
            usual, large = (min(cost(command, folder) for _ in range(RUNS)) for command in commands)
        print(f"| {name} | {size:,} | {usual[0]:.0f} | {large[0]:.0f} | {large[0] / usual[0]:.1f} "
              f"| {usual[1]:.1f} | {large[1]:.1f} | {large[1] / usual[1]:.1f} |", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
