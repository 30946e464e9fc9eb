"""Builds the targets: in a checkout's build/, or for an installation in the user's cache."""
import fcntl
import functools
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

from targets import IS_CHECKOUT, ROOT, CampaignError, Target


@functools.cache
def cache_folder() -> Path:
    """Its name depends on the sources' place, which CMake remembers, and on their contents, since
    a package gives its files old dates and so an upgrade would rebuild nothing."""
    digest = hashlib.sha256()
    for path in sorted(path for path in ROOT.rglob("*") if path.is_file()):
        digest.update(bytes(path) + path.read_bytes())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    folder = cache.absolute() / "srdlab/fuzz" / digest.hexdigest()[:12]
    try:
        if not folder.exists():
            folder.mkdir(parents=True, exist_ok=True)
            print(f"Building the fuzzers in {folder}. The first time takes some minutes.",
                  file=sys.stderr)
    except OSError as error:
        raise CampaignError(f"cannot make {folder}: {error.strerror}; set XDG_CACHE_HOME to a "
                            "folder that you can write to")
    return folder


def folder_of(preset: str) -> Path:
    if IS_CHECKOUT:
        return ROOT / "build" / ("" if preset == "default" else preset)
    return cache_folder() / preset


def cmake(preset: str, *words: str | Path, environment: dict[str, str] | None = None) -> None:
    """A lock lets several campaigns share one build."""
    folder_of(preset).mkdir(parents=True, exist_ok=True)
    with (folder_of(preset) / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        done = subprocess.run(["cmake", *words], cwd=ROOT, env=environment, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode != 0:
        raise CampaignError(f"the build '{preset}' failed:\n{done.stdout[-4000:]}")


@functools.cache
def configure(preset: str) -> Path:
    cmake(preset, "--preset", preset, "-B", folder_of(preset))
    return folder_of(preset)


def build(preset: str, *targets: str) -> Path:
    """Builds the targets of a preset, and returns its folder."""
    cmake(preset, "--build", configure(preset), *(["--target", *targets] if targets else []),
          environment={**os.environ, **variables_of(preset)})
    return folder_of(preset)


def variables_of(preset: str) -> dict[str, str]:
    """The preset's environment. 'cmake --build --preset' would set it, but takes no other folder
    than the preset's own."""
    presets = json.loads((ROOT / "CMakePresets.json").read_text())["configurePresets"]
    found, = (entry for entry in presets if entry["name"] == preset)
    inherited = variables_of(found["inherits"]) if "inherits" in found else {}
    return {**inherited, **found.get("environment", {})}


def available(folder: Path, targets: list[Target]) -> list[Target]:
    """Those of the targets that a configured build has. It says why any other is left out."""
    kept = []
    for target in targets:
        note = folder / "fuzz/left-out" / target.name
        if note.exists():
            print(f"{target.name:10} NOT RUN: {note.read_text()}", flush=True)
        else:
            kept.append(target)
    if not kept:
        raise CampaignError("no target is left to run")
    return kept
