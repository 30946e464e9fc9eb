"""Times srdlab audit beside tshark on a million RoCE packets, and its memory on ten million."""
import runpy
import statistics
import struct
import tempfile
from pathlib import Path
from typing import IO

CONFORMANCE = Path(__file__).resolve().parents[1]
MODEL = runpy.run_path(str(CONFORMANCE / "tests/roce_endpoints.py"))
BENCH = runpy.run_path(str(CONFORMANCE / "bench/audit.py"))
SRDLAB, HEADER, COPIES, RUNS = (BENCH[name] for name in ("SRDLAB", "PCAP_HEADER", "COPIES", "RUNS"))
SECONDS_APART = 10


def write_copies(capture: bytes, copies: int, out: IO[bytes]) -> None:
    """Each comes so much later that it is a new connection."""
    data = bytearray(capture)
    seconds = {at: struct.unpack_from("<I", data, at)[0] for at in BENCH["records_of"](capture)}
    out.write(data[:HEADER])
    for copy in range(copies):
        for at, second in seconds.items():
            struct.pack_into("<I", data, at, second + SECONDS_APART * copy)
        out.write(data[HEADER:])


def compare(folder: Path, big: Path) -> None:
    tshark, with_plugin = BENCH["prepare_tshark"](folder, big)
    contenders = {"srdlab audit": [SRDLAB, "audit", big], "tshark with the plugin": tshark,
                  "tshark without it": [*tshark, "--disable-protocol", "roce"]}
    runs = [[BENCH["seconds"](command, with_plugin)
             for command in contenders.values()] for _ in range(RUNS)]
    for name, times in zip(contenders, zip(*runs)):
        ratio = statistics.median(times) / statistics.median(run[0] for run in runs)
        print(f"{name:24} {statistics.median(times):6.2f} s ({min(times):.2f} to {max(times):.2f})"
              f" {ratio:5.1f} x")


def main() -> None:
    seen = MODEL["Run"](1, loss=0.01, mtu=1024, messages=39000).seen[MODEL["REQUESTER"]]
    capture = MODEL["capture"](seen)
    with tempfile.TemporaryDirectory() as name:
        with open(f"{name}/big.pcap", "wb") as big:
            write_copies(capture, COPIES, big)
        print(f"{COPIES * len(seen):,} packets in {COPIES * len(capture) // 10**6} MB")
        compare(Path(name), Path(big.name))
    for copies in COPIES, 10 * COPIES:
        peak = BENCH["peak_mib"](capture, copies, write_copies)
        print(f"{copies * len(seen):,} packets from a pipe: {peak:.1f} MiB")


if __name__ == "__main__":
    main()
