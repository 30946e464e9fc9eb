"""The targets, and the builds of them."""
import fcntl
import os
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SANITIZERS = "-fsanitize=address,undefined -fno-sanitize-recover=all"


class CampaignError(Exception):
    """The set-up failed."""


@dataclass(frozen=True)
class Target:
    name: str
    dictionary: str
    mutator: str = ""
    is_text: bool = False
    is_stateful: bool = False  # it takes another IUT, and only its mutator changes its inputs
    finds_leaks: bool = True
    is_roce: bool = False  # so that another IUT goes to it only if it is named


TARGETS = {target.name: target for target in [
    Target("peer", "scenario", "steps", is_text=True, is_stateful=True),
    Target("network", "scenario", "steps", is_text=True, is_stateful=True),
    Target("device", "device"),
    Target("card", "device"),
    Target("stateless", "device"),
    Target("codec", "packets", "packets"),
    Target("dissector", "packets", "packets", finds_leaks=False),  # Wireshark has its own
    Target("capture", "packets", "packets"),
    Target("roce-codec", "roce", "packets"),
    Target("roce-flows", "roce", "packets"),
    Target("roce-peer", "scenario", "steps", is_text=True, is_stateful=True, is_roce=True),
    Target("scenario", "scenario", "steps", is_text=True),
    Target("trace", "trace", is_text=True),
    Target("netem", "scenario"),
    Target("replies", "replies", is_text=True),
    Target("message", "packets"),
    Target("reorder", "device"),
    Target("tunnel", "device"),
]}


def build(preset: str, *targets: str) -> Path:
    """Builds a preset and returns its folder. A lock lets several campaigns share one checkout."""
    folder = ROOT / "build" / ("" if preset == "default" else preset)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        choice = ["--target", *targets] if targets else []
        for words in (["--preset", preset], ["--build", "--preset", preset, *choice]):
            done = subprocess.run(["cmake", *words], cwd=ROOT, text=True, stdout=subprocess.PIPE,
                                  stderr=subprocess.STDOUT)
            if done.returncode != 0:
                raise CampaignError(f"the build '{preset}' failed:\n{done.stdout[-4000:]}")
    return folder


@dataclass(frozen=True)
class Setup:
    """Where a campaign's programs are, and what they test."""
    plain: Path  # a build without an engine: srdlab and the mutators
    fuzzers: Path
    cmplog: Path | None = None
    iut: dict[str, str] = field(default_factory=dict)  # as in support/stateful.h
    uses_mutators: bool = True

    def program(self, target: Target) -> Path:
        return self.fuzzers / f"bin/fuzz-{target.name}"

    def environment(self) -> dict[str, str]:
        # GLib's own allocator would hide blocks from ASan. AFL++'s runtime takes a plugin only
        # before its fork server, which outside afl-fuzz it would otherwise start at once.
        return {**os.environ, **self.iut, "G_SLICE": "always-malloc", "__AFL_DEFER_FORKSRV": "1"}
