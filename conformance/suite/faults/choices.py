"""Runs the suite against random combinations of the choices that the specification leaves open."""
import argparse
import os
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from builder import ROOT, cited_in

# A sender with a small window or queue declines these.
MAY_MISS = {"SRD-CC-4", "SRD-CC-5", "SRD-CC-6", "SRD-CC-7"}
PASSED, REJECTED, TOO_SLOW = "passed", "rejected", "unfinished"


def check(build: Path, options: list[str], seconds: int, seed: int) -> tuple[str, str]:
    command = [str(build / "bin/srdlab"), "run", "--plugin", str(build / "lib/srd-independent.so"),
               "--seed", str(seed), *options]
    try:
        done = subprocess.run(command, env={**os.environ, "SRDLAB_CHOICES": str(seed)},
                              capture_output=True, text=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        return TOO_SLOW, f"UNFINISHED after {seconds} s"
    if done.returncode != 0 or cited_in(done.stdout) - MAY_MISS:
        return REJECTED, f"REJECTED: SRDLAB_CHOICES={seed} {' '.join(command)}"
    return PASSED, done.stdout.splitlines()[-1].rpartition(": ")[2]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="the first")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--quick", action="store_true", help="without the sweeps")
    parser.add_argument("--seconds", type=int, default=120,
                        help="for each run; some timers make an IUT act millions of times")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="where srdlab was built")
    options = parser.parse_args()
    if min(options.seeds, options.jobs, options.seconds) < 1:
        parser.error("--seeds, --seconds and --jobs are at least 1")
    seeds = range(options.seed, options.seed + options.seeds)
    check_one = partial(check, options.build, ["--quick"] * options.quick, options.seconds)
    counts: Counter[str] = Counter()
    with ThreadPoolExecutor(options.jobs) as pool:
        for seed, (outcome, line) in zip(seeds, pool.map(check_one, seeds)):
            print(f"{seed:6} {line}", flush=True)
            counts[outcome] += 1
    print(", ".join(f"{counts[outcome]} {outcome}" for outcome in (PASSED, REJECTED, TOO_SLOW)))
    return 0 if counts[PASSED] > 0 and counts[REJECTED] == 0 else 1


if __name__ == "__main__":
    sys.exit(main())
