"""One run of afl-fuzz."""
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import IO

from corpus import TIMEOUT_MS
from targets import ROOT, CampaignError, Setup, Target

SETTINGS = ["AFL_NO_UI", "AFL_SKIP_CPUFREQ", "AFL_NO_AFFINITY", "AFL_FAST_CAL",
            "AFL_CMPLOG_ONLY_NEW", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES"]
# The quarantine holds what one input frees. A larger one only wears out the processor's caches.
ASAN = "abort_on_error=1:symbolize=0:detect_leaks=0:malloc_context_size=0:quarantine_size_mb=8"


@dataclass(frozen=True)
class Stats:
    seconds: int
    runs: int
    stability: float
    edges: int


def fuzz(setup: Setup, target: Target, work: Path, seconds: int, lock: IO[str] | None = None,
         until_a_crash: Event | None = None, seed: int | None = None) -> Stats:
    """Fuzzes from the inputs in work/in. afl-fuzz inherits the lock, and dies with this process.
    With an event, it stops at its first crash or when the event is set."""
    environment = {**setup.environment(), **dict.fromkeys(SETTINGS, "1"), "ASAN_OPTIONS": ASAN}
    if target.mutator and setup.mutators:
        environment["AFL_CUSTOM_MUTATOR_LIBRARY"] = f"{setup.mutators}/lib/afl-{target.mutator}.so"
        if target.is_stateful:
            environment["AFL_CUSTOM_MUTATOR_ONLY"] = "1"
    if until_a_crash:
        environment["AFL_BENCH_UNTIL_CRASH"] = "1"
    cmplog = ["-c", f"{setup.cmplog}/bin/fuzz-{target.name}"] if setup.cmplog else []
    # The schedule "seek" takes no account of how long an input runs, which no seed could repeat.
    seeded = ["-s", str(seed), "-p", "seek"] if seed is not None else []
    with (work / "log.txt").open("w") as log:
        process = subprocess.Popen(
            ["setpriv", "--pdeathsig", "TERM", "afl-fuzz", "-i", work / "in", "-o", work, "-V",
             str(seconds), "-t", TIMEOUT_MS, "-G", "16384", "-x",
             ROOT / f"fuzz/dictionaries/{target.dictionary}.dict", *cmplog, *seeded, "--",
             setup.program(target)],
            env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
            pass_fds=[lock.fileno()] if lock else [])
    while until_a_crash and process.poll() is None:
        if until_a_crash.wait(0.2):
            process.terminate()
            break
    if process.wait() != 0:
        last = re.sub(r"\x1b[\[()][\d;?]*\w?", "", (work / "log.txt").read_text(errors="replace"))
        raise CampaignError(f"afl-fuzz failed on '{target.name}':\n{last[-1500:]}")
    text = (work / "default/fuzzer_stats").read_text(errors="replace")
    stats = dict(re.findall(r"^(\w+) *: ([\d.]+)", text, re.MULTILINE))
    return Stats(int(stats["run_time"]), int(stats["execs_done"]), float(stats["stability"]),
                 int(stats["edges_found"]))


def inputs(work: Path, *kinds: str) -> list[Path]:
    """`kinds` are "queue", "crashes" or "hangs". With AFL_SHA1_FILENAMES, names are digests."""
    return sorted(path for kind in kinds for path in work.glob(f"default/{kind}/*")
                  if re.match(r"id[:_]|[0-9a-f]{40}", path.name))
