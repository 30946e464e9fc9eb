"""Folders of inputs, each named by its digest; and the kept corpus, a zip file for each target."""
import hashlib
import os
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path
from typing import Iterable

from targets import ROOT, CampaignError, Setup, Target

TIMEOUT_MS = "5000"


def write_atomically(path: Path, data: bytes) -> None:
    """Writes and renames, so that a kill leaves no partial file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent.parent, prefix=".new-", delete=False) as file:
        file.write(data)
    os.chmod(file.name, 0o644)
    os.replace(file.name, path)


def add(folder: Path, inputs: Iterable[bytes]) -> list[Path]:
    """Returns the paths of the inputs that are new."""
    folder.mkdir(parents=True, exist_ok=True)
    added = []
    for data in inputs:
        path = folder / hashlib.sha256(data).hexdigest()[:16]
        if not path.exists():
            write_atomically(path, data)
            added.append(path)
    return added


def files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.is_file())


def archive_of(target: Target) -> Path:
    return ROOT / f"fuzz/corpus/{target.name}.zip"


def kept(target: Target) -> list[bytes]:
    if not archive_of(target).exists():
        return []
    with zipfile.ZipFile(archive_of(target)) as archive:
        return [archive.read(name) for name in archive.namelist()]


def pack(folder: Path, path: Path) -> None:
    """The same inputs give the same bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for file in files(folder):
            archive.writestr(zipfile.ZipInfo(file.name), file.read_bytes(), zipfile.ZIP_DEFLATED, 9)


def minimise(setup: Setup, target: Target, folder: Path, by_edges_alone: bool = False) -> None:
    """Removes the inputs whose coverage smaller ones give too."""
    # In AFL++ 4.21, afl-cmin's trial run times out on every persistent target, although the real
    # runs work. A target that gives no coverage is still refused below, since nothing is kept.
    environment = {**setup.environment(), "AFL_ALLOW_TMP": "1", "AFL_SKIP_BIN_CHECK": "1"}
    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run(
            ["afl-cmin", *["-e"] * by_edges_alone, "-i", folder, "-o", f"{scratch}/kept", "-t",
             TIMEOUT_MS, "--", setup.program(target)],
            env=environment, cwd=scratch, capture_output=True, text=True, errors="replace")
        # By content, since some releases of afl-cmin rename what they keep.
        needed = {path.read_bytes() for path in files(Path(scratch, "kept"))}
        if done.returncode != 0 or not needed:
            raise CampaignError(f"afl-cmin failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    for path in files(folder):
        if path.read_bytes() not in needed:
            path.unlink()


def keep(setup: Setup, target: Target, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(folder, f"{scratch}/corpus"))
        minimise(setup, target, copy, by_edges_alone=True)
        pack(copy, archive_of(target))
