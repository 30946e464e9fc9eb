"""Gets release 1.0.0 from the git history and builds it, for test_release.py."""
import fcntl
import shutil
import subprocess

import pytest

from lab import ENVIRONMENT, ROOT

COMMIT = "1d0f69077cdb1fcc09edd9d6aae32885ba705011"
FOLDER = ROOT / "build/release-1.0.0"
SOURCE = FOLDER / "source"
BUILD = FOLDER / "build"
SRDLAB = BUILD / "bin/srdlab"
REFERENCE = BUILD / "bin/srd-ref-iut"
PLUGIN = BUILD / "lib/srd-ref.so"
TEMPLATE = SOURCE / "conformance/adapters/template/adapter.py"

TARGETS = ["srdlab", "srd-ref", "srd-ref-iut", "srd-shared"]
OPTIONS = ["-DCMAKE_BUILD_TYPE=None", "-DCMAKE_C_FLAGS=-O1", "-DSRD_DISSECTOR=OFF",
           "-DSRD_FUZZ=OFF"]


def run(*command, status=(0,)):
    """Runs a command, checks its exit status, and returns the finished process."""
    done = subprocess.run(list(map(str, command)), env=ENVIRONMENT, capture_output=True,
                          text=True, errors="replace", timeout=1800)
    assert done.returncode in status, done.stdout + done.stderr
    return done


def skip_without_history():
    if not shutil.which("git"):
        pytest.skip("release 1.0.0 is NOT tested: git is not installed")
    found = run("git", "-C", ROOT, "cat-file", "-e", f"{COMMIT}^{{commit}}", status=(0, 128))
    if found.returncode != 0:
        pytest.skip(f"release 1.0.0 is NOT tested: it needs a full clone, with commit {COMMIT} "
                    f"({found.stderr.strip()})")


def build():
    shutil.rmtree(FOLDER, ignore_errors=True)
    SOURCE.mkdir(parents=True)
    run("git", "-C", ROOT, "archive", "--output", FOLDER / "source.tar", COMMIT)
    run("tar", "-xf", FOLDER / "source.tar", "-C", SOURCE)
    run("cmake", "-S", SOURCE, "-B", BUILD, "-G", "Ninja", *OPTIONS)
    run("cmake", "--build", BUILD, "--target", *TARGETS)


def prepare():
    """Builds the release unless a finished build is there. A second caller waits for the first."""
    skip_without_history()
    stamp = FOLDER / "finished"
    # The build holds absolute paths, so a tree that has moved needs a new one.
    recipe = repr([COMMIT, str(FOLDER), TARGETS, OPTIONS])
    FOLDER.parent.mkdir(exist_ok=True)
    with open(f"{FOLDER}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != recipe:
            build()
            stamp.write_text(recipe)
