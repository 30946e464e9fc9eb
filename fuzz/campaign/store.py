"""What a campaign keeps of one target, in a folder that several machines may share.

    corpus/     inputs
    findings/   a folder for each cause
    work/       a folder for each run of AFL++ that is going on, or was killed
    runs.jsonl  each run's figures
"""
import fcntl
import json
import shutil
import tempfile
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Iterator, Sequence

import afl
import corpus
import findings
from seeds import seeds
from targets import CampaignError, Setup, Target

MAX_CRASHES = 300  # looked at for each run; more would mostly be duplicates


class Store:
    def __init__(self, setup: Setup, target: Target, out: Path) -> None:
        self.setup, self.target = setup, target
        self.folder = out / target.name
        self.new_causes: list[str] = []
        (self.folder / "work").mkdir(parents=True, exist_ok=True)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with (self.folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _triage(self, paths: Sequence[Path]) -> None:
        """Turns the inputs that fail into findings. AFL++ would skip them silently."""
        for path, failure in findings.failures(self.setup, self.target, paths):
            if findings.record(self.setup, self.target, path, failure, self.folder / "findings"):
                self.new_causes.append(failure.cause)
            path.unlink()

    def _collect_finished_runs(self, own: Path | None = None) -> None:
        """Collects the crashes and new inputs of each run that is over, however it ended. `own` has
        just ended, so a dying child may still hold its lock."""
        for work in sorted((self.folder / "work").iterdir()):
            with (work / "lock").open("w") as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    if work != own:
                        continue
                for path in afl.inputs(work, "crashes", "hangs")[:MAX_CRASHES]:
                    self._triage([path])
                self._triage(corpus.add(self.folder / "corpus",
                                        (path.read_bytes() for path in afl.inputs(work, "queue"))))
            shutil.rmtree(work)

    def prepare(self) -> None:
        with self._locked():
            self._collect_finished_runs()
            corpus.add(self.folder / "corpus",
                       [*seeds(self.setup, self.target), *corpus.kept(self.target)])
            self._triage(corpus.files(self.folder / "corpus"))
            if not corpus.files(self.folder / "corpus"):
                raise CampaignError(f"every input of '{self.target.name}' fails; see {self.folder}")

    def fuzz(self, seconds: int, seed: int | None) -> afl.Stats:
        with self._locked():
            work = Path(tempfile.mkdtemp(dir=self.folder / "work"))
            lock = (work / "lock").open("w")
            fcntl.flock(lock, fcntl.LOCK_EX)
            shutil.copytree(self.folder / "corpus", work / "in")
        with lock:
            stats = afl.fuzz(self.setup, self.target, work, seconds, lock, seed=seed)
        with self._locked(), (self.folder / "runs.jsonl").open("a") as runs:
            print(json.dumps(asdict(stats)), file=runs, flush=True)
            self._collect_finished_runs(work)
        return stats

    def minimise(self) -> None:
        with self._locked():
            corpus.minimise(self.setup, self.target, self.folder / "corpus")

    def causes(self) -> list[Path]:
        return sorted((self.folder / "findings").glob("*"))
