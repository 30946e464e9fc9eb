"""Measures how much jitter and random loss slow the reference down on a link with no queue.

    jitter.py BUILD [FIRST-SEED [COUNT]]

A transfer's slowdown is its time divided by that of the same transfer with a steady delay and no
loss."""
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

DELAYS_IN_MICROSECONDS = 20, 200, 2000, 20000
JITTERS_IN_PERCENT = 5, 10, 15, 20, 30, 50, 90
LOSSES_IN_PERCENT = 0, 1, 3
VERY_SLOW = 8
SCENARIO = """hosts a b
netem delay {delay}us {jitter}ns loss {loss}%
stream count=1500 size=1000 depth=64
expect drained
"""


def times(build: Path, delay: int, jitter: int, loss: int, seeds: range) -> list[int]:
    with tempfile.TemporaryDirectory() as folder:
        scenario = Path(folder, "stream.srd")
        scenario.write_text(SCENARIO.format(delay=delay, jitter=10 * delay * jitter, loss=loss))
        subprocess.run([build / "bin/srdlab", "run", scenario, "--plugin", build / "lib/srd-ref.so",
                        "--seed", str(seeds.start), "--seeds", str(len(seeds)),
                        "--jobs", str(os.cpu_count()), "--out", folder],
                       stdout=subprocess.DEVNULL, check=True)
        report = json.loads(Path(folder, "report.json").read_text())
    return [test["virtual_ns"] for test in report["tests"]]


def slowdowns(build: Path, delays: Sequence[int], jitters: Sequence[int], loss: int,
              seeds: range) -> list[float]:
    steady = {delay: times(build, delay, 0, 0, seeds[:1])[0] for delay in delays}
    return [time / steady[delay] for delay, jitter in itertools.product(delays, jitters)
            for time in times(build, delay, jitter, loss, seeds)]


def main(build: str, first: str = "1", count: str = "20") -> None:
    seeds = range(int(first), int(first) + int(count))
    print(f"| Loss | Transfers | Median slowdown | Over {VERY_SLOW} times as long | Worst |")
    print("|---|---|---|---|---|")
    for loss in LOSSES_IN_PERCENT:
        found = slowdowns(Path(build), DELAYS_IN_MICROSECONDS, JITTERS_IN_PERCENT, loss, seeds)
        print(f"| {loss}% | {len(found)} | {statistics.median(found):.1f} "
              f"| {sum(each > VERY_SLOW for each in found)} | {max(found):.0f} |", flush=True)


if __name__ == "__main__":
    if not 2 <= len(sys.argv) <= 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
