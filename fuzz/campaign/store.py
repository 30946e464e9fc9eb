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
from targets import Bench, CampaignError, Target

MOST_CRASHES = 300  # of one run that are looked at; more would mostly repeat them


class Store:
    def __init__(self, bench: Bench, target: Target, out: Path) -> None:
        self.bench, self.target = bench, target
        self.folder = out / target.name
        self.new_causes: list[str] = []
        (self.folder / "work").mkdir(parents=True, exist_ok=True)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        with (self.folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _sift(self, paths: Sequence[Path]) -> None:
        """Turns those that fail into findings. AFL++ would pass over them in silence."""
        for path, failure in findings.failures(self.bench, self.target, paths):
            if findings.record(self.bench, self.target, path, failure, self.folder / "findings"):
                self.new_causes.append(failure.cause)
            path.unlink()

    def _harvest(self, own: Path | None = None) -> None:
        """From each run that is over, whether or not it ended well. The lock of one that has just
        ended may still be held by a child that is dying."""
        for work in sorted((self.folder / "work").iterdir()):
            with (work / "lock").open("w") as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    if work != own:
                        continue
                for path in afl.inputs(work, "crashes", "hangs")[:MOST_CRASHES]:
                    self._sift([path])
                self._sift(corpus.add(self.folder / "corpus",
                                      (path.read_bytes() for path in afl.inputs(work, "queue"))))
            shutil.rmtree(work)

    def prepare(self) -> None:
        with self._alone():
            self._harvest()
            corpus.add(self.folder / "corpus",
                       [*seeds(self.bench, self.target), *corpus.kept(self.target)])
            self._sift(corpus.files(self.folder / "corpus"))
            if not corpus.files(self.folder / "corpus"):
                raise CampaignError(f"every input of '{self.target.name}' fails; see {self.folder}")

    def fuzz(self, seconds: int) -> afl.Figures:
        with self._alone():
            work = Path(tempfile.mkdtemp(dir=self.folder / "work"))
            lock = (work / "lock").open("w")
            fcntl.flock(lock, fcntl.LOCK_EX)
            shutil.copytree(self.folder / "corpus", work / "in")
        with lock:
            figures = afl.fuzz(self.bench, self.target, work, seconds, lock)
        with self._alone(), (self.folder / "runs.jsonl").open("a") as runs:
            print(json.dumps(asdict(figures)), file=runs, flush=True)
            self._harvest(work)
        return figures

    def tidy(self) -> None:
        with self._alone():
            corpus.minimise(self.bench, self.target, self.folder / "corpus")

    def causes(self) -> list[Path]:
        return sorted((self.folder / "findings").glob("*"))
