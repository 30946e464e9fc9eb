"""Runs the default suite against a set of faults and legal variants that were written blind.

Their author saw the specification and the independent implementation, or RoCE's rules and its
endpoint, and never the suite. A fault counts as caught only if the run fails on every seed. One
that breaks a RoCE rule which can only warn is caught by that warning.
"""
import argparse
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from builder import (INDEPENDENT_FOLDERS, ROCE_FOLDERS, ROOT, Builder, BuildError, Entry, cited_in,
                     exit_with, load)

SETS = Path(__file__).resolve().parent / "blind"
DOES_NOT_CONFORM = 1


def run(builder: Builder, plugin: Path, seed: int) -> subprocess.CompletedProcess[str]:
    return subprocess.run([builder.srdlab, "run", "--plugin", plugin, "--seed", str(seed),
                           "--fail-fast"], capture_output=True, text=True)


def first_failure(output: str) -> str:
    failure = output[output.index("FAIL " if "FAIL " in output else "WARN "):]
    return f"{' '.join(sorted(cited_in(failure))):11} {failure.split()[1]}"


def check_fault(builder: Builder, seeds: range, fault: Entry) -> tuple[bool, str]:
    plugin = builder.build(fault.name, fault.sources(builder.files))
    for seed in seeds:
        done = run(builder, plugin, seed)
        warns = fault.breaks.startswith("ROCE-") and fault.breaks in cited_in(done.stdout)
        if done.returncode != DOES_NOT_CONFORM and not warns:
            return False, f"{fault.breaks:11} MISSED on seed {seed}"
    return True, f"{fault.breaks:11} as {first_failure(done.stdout)}"


def check_variant(builder: Builder, seeds: range, variant: Entry) -> tuple[bool, str]:
    plugin = builder.build(variant.name, variant.sources(builder.files))
    for seed in seeds:
        done = run(builder, plugin, seed)
        if done.returncode == DOES_NOT_CONFORM:
            return False, f"REJECTED on seed {seed}: {first_failure(done.stdout)}"
        if done.returncode != 0:
            return False, f"NO VERDICT on seed {seed}"
    return True, done.stdout.splitlines()[-1].rpartition(": ")[2]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=sorted(path.name for path in SETS.iterdir()))
    parser.add_argument("names", nargs="*", help="only these")
    parser.add_argument("--seed", type=int, default=1, help="the first")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="where srdlab was built")
    options = parser.parse_intermixed_args()
    kinds = {kind: load(SETS / options.set / f"{kind}.toml") for kind in ("faults", "variants")}
    if unknown := set(options.names) - {entry.name for kind in kinds.values() for entry in kind}:
        parser.error(f"not in that set: {' '.join(sorted(unknown))}")
    if options.seeds < 1 or options.jobs < 1:
        parser.error("--seeds and --jobs are at least 1")
    builder = Builder(options.build / "bin/srdlab", options.build / "blind" / options.set,
                      ("cc", "-Wl,-z,defs", "-D_GNU_SOURCE", "-fvisibility=hidden"),
                      ROCE_FOLDERS if options.set.startswith("roce") else INDEPENDENT_FOLDERS)
    seeds = range(options.seed, options.seed + options.seeds)
    is_sound, line = check_variant(builder, seeds, Entry("unaltered", "", []))
    if not is_sound:
        raise BuildError(f"the unaltered implementation does not pass, so nothing shows: {line}")
    is_perfect = True
    for kind, check, outcome in (("faults", check_fault, "caught"),
                                 ("variants", check_variant, "passed")):
        chosen = [entry for entry in kinds[kind] if entry.name in (options.names or [entry.name])]
        good = 0
        with ThreadPoolExecutor(options.jobs) as pool:
            results = pool.map(partial(check, builder, seeds), chosen)
            for entry, (is_good, line) in zip(chosen, results):
                print(f"{entry.name:44} {line}", flush=True)
                good += is_good
        print(f"{good} of {len(chosen)} {kind} {outcome}")
        is_perfect &= good == len(chosen)
    return 0 if is_perfect else 1


if __name__ == "__main__":
    exit_with(main)
