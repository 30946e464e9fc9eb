"""How soon the stateful targets find planted bugs: ten faults of the catalogue, drawn by seed, and
the memory errors of planted.toml. Both targets run at once, from those seeds that do not already
show the bug."""
import argparse
import random
import shutil
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import afl
import corpus
import findings
from builder import Builder, load
from builds import build
from seeds import seeds
from targets import ROOT, SANITIZERS, TARGETS, Setup, Target

MIN_FOUND = 13
STATEFUL = [target for target in TARGETS.values() if target.is_stateful and not target.is_roce]


def write_seeds(setup: Setup, target: Target, inputs: list[bytes], work: Path) -> int:
    """Writes the seeds that do not already show the bug, and returns how many do."""
    shutil.rmtree(work, ignore_errors=True)
    failing = list(findings.failures(setup, target, corpus.add(work / "in", inputs)))
    for path, _ in failing:
        path.unlink()
    return len(failing)


def find_bug(reference: Setup, setup: Setup, folder: Path, seconds: int) -> str:
    """Describes the first failing input that the reference passes, or returns "" if there is
    none."""
    is_found = threading.Event()
    start = time.monotonic()

    def fuzz_target(target: Target) -> str:
        work = folder / target.name
        if not corpus.files(work / "in"):
            return ""
        afl.fuzz(setup, target, work, seconds, until_a_crash=is_found)
        elapsed = time.monotonic() - start
        for path, failure in findings.failures(setup, target, afl.inputs(work, "crashes")):
            if not findings.run(reference, target, [path]):
                is_found.set()
                return f"{elapsed:4.0f} s by {target.name}: {failure.cause}"
        return ""

    with ThreadPoolExecutor() as pool:
        return min(filter(None, list(pool.map(fuzz_target, STATEFUL))), default="")


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev measure planted", description=__doc__)
    parser.add_argument("names", nargs="*", help="only these")
    parser.add_argument("--seed", type=int, default=1, help="of the draw")
    parser.add_argument("--seconds", type=int, default=300, help="for each")
    parser.add_argument("--no-mutator", action="store_true", help="leave AFL++ to its own")
    options = parser.parse_intermixed_args()
    catalogue = sorted(load(ROOT / "conformance/suite/faults/faults.toml"),
                       key=lambda bug: bug.name)
    bugs = [*random.Random(options.seed).sample(catalogue, 10), *load(ROOT / "fuzz/planted.toml")]
    if unknown := set(options.names) - {bug.name for bug in bugs}:
        parser.error(f"{unknown.pop()} is not one of: {' '.join(bug.name for bug in bugs)}")
    plain = build("default")
    reference = Setup(plain, build("afl", "fuzzers"),
                      mutators=None if options.no_mutator else plain)
    inputs = {target: seeds(reference, target) for target in STATEFUL}
    builder = Builder(reference.plain / "bin/srdlab", reference.plain / "planted",
                      ["afl-clang-fast", "-g", *SANITIZERS.split()])
    found = 0
    for bug in [bug for bug in bugs if bug.name in options.names] or bugs:
        plugin = builder.build(bug.name, bug.sources())
        setup = replace(reference, iut={"SRDLAB_FUZZ_PLUGIN": str(plugin)})
        removed = sum(write_seeds(setup, target, inputs[target], plugin.parent / target.name)
                      for target in STATEFUL)
        outcome = find_bug(reference, setup, plugin.parent, options.seconds)
        found += bool(outcome)
        print(f"{bug.name:32} {bug.breaks:11} {removed:3} seeds out  {outcome or 'MISSED'}",
              flush=True)
    print(f"{found} found")
    return found < (len(options.names) or MIN_FOUND)


if __name__ == "__main__":
    sys.exit(main())
