"""Times srdlab audit beside tshark on one capture, and its memory on ten times as much."""
import os
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import IO, Callable, Sequence

BUILD = Path(__file__).resolve().parents[2] / "build"
SRDLAB = BUILD / "bin/srdlab"
SCENARIO = """hosts a b
netem delay 20us 5us loss 1%
stream count=50000 size=16 max_size=400 depth=128
expect drained
"""
PCAP_HEADER = 24
RECORD_HEADER = 16
COPIES = 10
RUNS = 3


def records_of(capture: bytes) -> list[int]:
    offsets = [PCAP_HEADER]
    while offsets[-1] < len(capture):
        offsets.append(offsets[-1] + RECORD_HEADER
                       + struct.unpack_from("=I", capture, offsets[-1] + 8)[0])
    return offsets[:-1]


def make_capture(folder: Path) -> bytes:
    (folder / "s.srd").write_text(SCENARIO)
    subprocess.run([SRDLAB, "run", folder / "s.srd", "--plugin", BUILD / "lib/srd-ref.so",
                    "--keep", "--out", folder], check=True, stdout=subprocess.DEVNULL)
    return (folder / "s.pcap").read_bytes()


def write_copies(capture: bytes, copies: int, out: IO[bytes]) -> None:
    """One after the other, each a second later and between other hosts."""
    data = bytearray(capture)
    records = records_of(capture)
    out.write(data[:PCAP_HEADER])
    for copy in range(copies):
        for at in records:
            struct.pack_into("=I", data, at, copy)
            data[at + RECORD_HEADER + 14] = data[at + RECORD_HEADER + 18] = copy
        out.write(data[PCAP_HEADER:])


def seconds(command: Sequence[str | Path], environment: dict[str, str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, env={**os.environ, **environment}, check=True,
                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def peak_mib(capture: bytes, copies: int,
             write: Callable[[bytes, int, IO[bytes]], None] = write_copies) -> float:
    with subprocess.Popen(["/usr/bin/time", "-f", "%M", SRDLAB, "audit", "-"],
                          stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE) as audit:
        assert audit.stdin
        write(capture, copies, audit.stdin)
        return int(audit.communicate()[1]) / 1024


def prepare_tshark(folder: Path, big: Path) -> tuple[list[str | Path], dict[str, str]]:
    """Gives the command that reads that capture, and the environment that loads the plugin."""
    version = subprocess.check_output(["pkg-config", "--modversion", "wireshark"], text=True)
    plugins = folder / ".".join(version.split(".")[:2]) / "epan"
    plugins.mkdir(parents=True)
    (plugins / "srd.so").write_bytes((BUILD / "lib/srd.so").read_bytes())
    # Wireshark loads no such plugin for root.
    tshark: list[str | Path] = ["unshare", "--user"] if os.geteuid() == 0 else []
    return [*tshark, "tshark", "-n", "-r", big], {"WIRESHARK_PLUGIN_DIR": str(folder)}


def compare(folder: Path, big: Path) -> None:
    tshark, with_plugin = prepare_tshark(folder, big)
    contenders: dict[str, tuple[list[str | Path], dict[str, str]]] = {
        "srdlab audit": ([SRDLAB, "audit", big], {}),
        "tshark -q -z srd,contexts": ([*tshark, "-q", "-z", "srd,contexts"], with_plugin),
        "tshark, a line for each packet": (tshark, with_plugin),
        "the same without the dissector": ([*tshark, "--disable-protocol", "srd"], with_plugin),
    }
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(RUNS):
        for name, (command, environment) in contenders.items():
            times[name].append(seconds(command, environment))
    for name, runs in times.items():
        ratio = statistics.median(runs) / statistics.median(times["srdlab audit"])
        print(f"{name:32} {statistics.median(runs):6.2f} s ({min(runs):.2f} to {max(runs):.2f})"
              f" {ratio:5.1f} x")


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        capture = make_capture(folder)
        packets = len(records_of(capture))
        with open(folder / "big.pcap", "wb") as big:
            write_copies(capture, COPIES, big)
        print(f"{COPIES * packets:,} packets; the median of {RUNS} runs, taken in turn")
        compare(folder, folder / "big.pcap")
    for copies in COPIES, 10 * COPIES:
        print(f"{copies * packets:,} packets from a pipe: {peak_mib(capture, copies):.1f} MiB")
    return 0


if __name__ == "__main__":
    sys.exit(main())
