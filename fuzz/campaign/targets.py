"""The targets, and where their programs are."""
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path

if sys.version_info < (3, 10):  # Every other module imports this one before it could fail.
    print(f"fuzzing needs Python 3.10 or later, and {sys.executable} is older", file=sys.stderr)
    sys.exit(2)

ROOT = Path(__file__).resolve().parents[2]  # a checkout, or an installation's copy of one
IS_CHECKOUT = (ROOT / "dev").exists()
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


@dataclass(frozen=True)
class Setup:
    """Where a campaign's programs are, and what they test."""
    plain: Path  # a build without an engine, or an installation: it has srdlab
    fuzzers: Path
    cmplog: Path | None = None
    iut: dict[str, str] = field(default_factory=dict)  # as in support/stateful.h
    mutators: Path | None = None  # the build that has them; without it, AFL++ uses its own

    def program(self, target: Target) -> Path:
        return self.fuzzers / f"bin/fuzz-{target.name}"

    def environment(self) -> dict[str, str]:
        # GLib's own allocator would hide blocks from ASan. AFL++'s runtime takes a plugin only
        # before its fork server, which outside afl-fuzz it would otherwise start at once.
        return {**os.environ, **self.iut, "G_SLICE": "always-malloc", "__AFL_DEFER_FORKSRV": "1"}
