"""Turns a failing input into a finding: a folder with the shrunk input and its log."""
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Sequence

from targets import CampaignError, Setup, Target

TIMEOUT_SECONDS = 30  # seconds for one input, and one more for each further one
MAX_SHRINK_RUNS = 400  # for one input
NO_VERDICT = 2


@dataclass(frozen=True)
class Failure:
    cause: str
    log: str


def cause_in(log: str) -> str:
    """Names a failure, so that one bug gets one name whatever the numbers in its message."""
    if found := re.search(r"^FINDING (\S+): (.*)", log, re.MULTILINE):
        wording = re.sub(r"0x\w+|[-+]?\d[\d.:]*( [mnu]?s\b)?| on host \w+|\(.*?\)", "", found[2])
        digest = hashlib.sha256(wording[:60].encode()).hexdigest()[:4]
        return f"{found[1]}-{digest}" if found[1].startswith("SRD-") else found[1]
    kind = re.search(r"ERROR: \w+Sanitizer: (?:detected )?([\w-]+)|(runtime) error", log)
    frames = re.findall(r"^ +#\d+ \w+ in (\w+) \S+\.[ch]:\d", log, re.MULTILINE)
    own = [name for name in frames if not re.match(r"_|g_|abort|raise|pthread_", name)]
    return "-in-".join([(kind[1] or "undefined-behaviour") if kind else "crash", *own[:1]])


def run(setup: Setup, target: Target, paths: Sequence[Path], **more: str) -> Failure | None:
    """The cause of a memory error needs symbols, which take seconds; a batch does without."""
    options = (f"handle_abort={not target.is_stateful:d}:symbolize={len(paths) == 1:d}:"
               f"print_stacktrace=1:detect_leaks={target.finds_leaks:d}")
    try:
        done = subprocess.run(
            [setup.program(target), *paths], stdin=subprocess.DEVNULL, capture_output=True,
            env={**setup.environment(), "ASAN_OPTIONS": options, "UBSAN_OPTIONS": options, **more},
            text=True, errors="replace", timeout=TIMEOUT_SECONDS + len(paths))
    except subprocess.TimeoutExpired:
        return Failure("hang", f"It did not end within {TIMEOUT_SECONDS} s.\n")
    if done.returncode == NO_VERDICT:
        raise CampaignError(done.stderr.strip())
    return Failure(cause_in(done.stderr), done.stderr) if done.returncode != 0 else None


def failures(setup: Setup, target: Target,
             paths: Sequence[Path]) -> Iterator[tuple[Path, Failure]]:
    """Runs many in one process, and halves any batch that fails."""
    if not paths or not (failure := run(setup, target, paths)):
        return
    if len(paths) == 1:
        yield paths[0], failure
        return
    yield from failures(setup, target, paths[:len(paths) // 2])
    yield from failures(setup, target, paths[len(paths) // 2:])


def shrink(setup: Setup, target: Target, path: Path, cause: str) -> None:
    """Drops ever smaller runs of lines or bytes, as long as the cause stays."""
    data = path.read_bytes()
    parts = data.splitlines(keepends=True) if target.is_text else [bytes([byte]) for byte in data]
    count, first = len(parts) // 2, 0
    for _ in range(MAX_SHRINK_RUNS if cause != "hang" else 0):
        if first >= len(parts):
            count, first = count // 2, 0
        if count == 0:
            break
        fewer = parts[:first] + parts[first + count:]
        path.write_bytes(b"".join(fewer))
        failure = run(setup, target, [path])
        if failure and failure.cause == cause:
            parts = fewer
        else:
            first += count
    path.write_bytes(b"".join(parts))


def record(setup: Setup, target: Target, path: Path, failure: Failure, folder: Path) -> bool:
    """Returns whether the finding is new. Its folder appears atomically."""
    if (folder / failure.cause).exists():
        return False
    folder.mkdir(parents=True, exist_ok=True)
    unfinished = Path(tempfile.mkdtemp(dir=folder.parent, prefix=".new-"))
    shutil.copyfile(path, unfinished / "input")
    shrink(setup, target, unfinished / "input", failure.cause)
    again = run(setup, target, [unfinished / "input"], SRDLAB_FUZZ_EVIDENCE=str(unfinished))
    (unfinished / "log.txt").write_text((again or failure).log)
    unfinished.chmod(0o755)
    os.rename(unfinished, folder / failure.cause)
    return True
