"""From an input that fails to a folder that explains it."""
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, Sequence

from targets import Bench, CampaignError, Target

PATIENCE = 30  # seconds for one input, and one more for each further one
MOST_TRIES = 400  # to shrink one
NO_VERDICT = 2


@dataclass(frozen=True)
class Failure:
    cause: str
    log: str


def cause_in(log: str) -> str:
    """The same for the same mistake, whatever the numbers in it."""
    if found := re.search(r"^FINDING (\S+): (.*)", log, re.MULTILINE):
        wording = re.sub(r"0x\w+|[-+]?\d[\d.:]*( [mnu]?s\b)?| on host \w+|\(.*?\)", "", found[2])
        digest = hashlib.sha256(wording[:60].encode()).hexdigest()[:4]
        return f"{found[1]}-{digest}" if found[1].startswith("SRD-") else found[1]
    kind = re.search(r"ERROR: \w+Sanitizer: (?:detected )?([\w-]+)|(runtime) error", log)
    frames = re.findall(r"^ +#\d+ \w+ in (\w+) \S+\.[ch]:\d", log, re.MULTILINE)
    own = [name for name in frames if not re.match(r"_|g_|abort|raise|pthread_", name)]
    return "-in-".join([(kind[1] or "undefined-behaviour") if kind else "crash", *own[:1]])


def run(bench: Bench, target: Target, paths: Sequence[Path], **more: str) -> Failure | None:
    """The cause of a memory error needs symbols, which take seconds; a batch does without."""
    options = (f"handle_abort={not target.is_stateful:d}:symbolize={len(paths) == 1:d}:"
               f"print_stacktrace=1:detect_leaks={target.finds_leaks:d}")
    try:
        done = subprocess.run(
            [bench.program(target), *paths], stdin=subprocess.DEVNULL, capture_output=True,
            env={**bench.environment(), "ASAN_OPTIONS": options, "UBSAN_OPTIONS": options, **more},
            text=True, errors="replace", timeout=PATIENCE + len(paths))
    except subprocess.TimeoutExpired:
        return Failure("hang", f"It did not end within {PATIENCE} s.\n")
    if done.returncode == NO_VERDICT:
        raise CampaignError(done.stderr.strip())
    return Failure(cause_in(done.stderr), done.stderr) if done.returncode != 0 else None


def failures(bench: Bench, target: Target,
             paths: Sequence[Path]) -> Iterator[tuple[Path, Failure]]:
    """Runs many in one process, and halves any batch that fails."""
    if not paths or not (failure := run(bench, target, paths)):
        return
    if len(paths) == 1:
        yield paths[0], failure
        return
    yield from failures(bench, target, paths[:len(paths) // 2])
    yield from failures(bench, target, paths[len(paths) // 2:])


def shrink(bench: Bench, target: Target, path: Path, cause: str) -> None:
    """Drops ever smaller runs of lines or bytes, as long as the cause stays."""
    data = path.read_bytes()
    parts = data.splitlines(keepends=True) if target.is_text else [bytes([byte]) for byte in data]
    count, first = len(parts) // 2, 0
    for _ in range(MOST_TRIES if cause != "hang" else 0):
        if first >= len(parts):
            count, first = count // 2, 0
        if count == 0:
            break
        fewer = parts[:first] + parts[first + count:]
        path.write_bytes(b"".join(fewer))
        failure = run(bench, target, [path])
        if failure and failure.cause == cause:
            parts = fewer
        else:
            first += count
    path.write_bytes(b"".join(parts))


def record(bench: Bench, target: Target, path: Path, failure: Failure, folder: Path) -> bool:
    """Gives whether it is new. Its folder appears whole."""
    if (folder / failure.cause).exists():
        return False
    folder.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=folder.parent, prefix=".new-"))
    shutil.copyfile(path, draft / "input")
    shrink(bench, target, draft / "input", failure.cause)
    again = run(bench, target, [draft / "input"], SRDLAB_FUZZ_EVIDENCE=str(draft))
    (draft / "log.txt").write_text((again or failure).log)
    draft.chmod(0o755)
    os.rename(draft, folder / failure.cause)
    return True
