"""Measures how often srdlab audit names the cause that a seeded scenario has planted.

    diagnosis.py BUILD [FIRST-SEED [COUNT]]

Each seed draws a network and one cause, or none. The capture is the sender's. A cause is named
rightly if it comes first in the diagnosis. Exits with 1 if a target is missed."""
import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

HEALTHY = "healthy"
KINDS = ["dead-ports", "lossy-ports", "slow-ports", "random-loss", "rate-drop", "queueing",
         "receiver-not-ready", "window-limited", "application-limited", "spurious-retransmission",
         HEALTHY, HEALTHY, HEALTHY]
LEAST_RIGHT = 0.95
MOST_ACCUSED = 0.02
HEADERS = 90  # the bytes of a packet that are not its message


@dataclass
class Case:
    """One stream through a bottleneck, which it can fill. Times are in microseconds."""
    megabits: int
    delay: int
    size: int
    count: int
    paths: int
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    stream: dict[str, object] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)

    @property
    def spacing(self) -> float:
        return 8 * (self.size + HEADERS) / self.megabits

    @property
    def window(self) -> int:
        """The packets that fill the network."""
        return int(2 * self.delay / self.spacing) + 2

    def link(self, share: float = 1) -> str:
        return f"netem downlink b rate {int(self.megabits * share * 1000)}kbit limit 2000"

    def wait(self, share: float) -> str:
        return f"wait {int(share * self.count * self.spacing)}us"

    def text(self) -> str:
        keys = {"count": self.count, "size": self.size, "depth": 2 * self.window + 16}
        stream = " ".join(f"{key}={value}" for key, value in (keys | self.stream).items())
        return "\n".join(["hosts a b", f"paths {self.paths}", f"netem delay {self.delay}us",
                          self.link(), *self.before, f"stream {stream}", *self.after,
                          "expect drained", ""])


def draw_network(draw: random.Random) -> Case:
    while True:
        case = Case(draw.choice([100, 400, 1000, 2500, 10000]), int(10 ** draw.uniform(1.3, 3)),
                    draw.randint(500, 1400), draw.randint(3000, 6000), draw.choice([4, 8]))
        if 8 <= case.window <= 120:
            return case


def plant(kind: str, case: Case, draw: random.Random) -> None:
    path = f"netem forward path {draw.randrange(case.paths)} delay"
    when = [case.wait(draw.uniform(0.1, 0.5))] * (draw.random() < 0.5)
    fixed = {"SRD_REF_CONTROLLER": "fixed"}
    if kind == "dead-ports":
        case.after = [*when, f"{path} {case.delay}us loss 100%"]
    elif kind == "lossy-ports":
        case.before = [f"{path} {case.delay}us loss {draw.randint(10, 40)}%"]
    elif kind == "slow-ports":
        case.before = [f"{path} {int(case.delay * draw.uniform(2.5, 6))}us"]
    elif kind == "random-loss":
        case.before = [f"netem forward delay {case.delay}us loss {draw.uniform(0.5, 6):.2f}%"]
    elif kind == "rate-drop":
        case.after = [case.wait(draw.uniform(0.2, 0.5)), case.link(draw.uniform(0.08, 0.4)),
                      *[case.wait(draw.uniform(0.6, 2)), case.link()] * (draw.random() < 0.7)]
    elif kind == "queueing":
        window = int(case.window * draw.uniform(3, 6) + 200 / case.spacing)
        case.environment = fixed | {"SRD_REF_FIXED_WINDOW": str(window)}
        case.stream = {"depth": window}
    elif kind == "receiver-not-ready":
        case.stream = {"buffers": draw.randint(4, case.window), "count": case.count // 4,
                       "repost": f"{int(case.delay * draw.uniform(4, 20))}us"}
    elif kind == "window-limited":
        window = max(1, int(case.window * draw.uniform(0.1, 0.6)))
        if draw.random() < 0.5:
            case.stream = {"depth": window}
        else:
            case.environment = fixed | {"SRD_REF_FIXED_WINDOW": str(window)}
    elif kind == "application-limited":
        case.stream = {"every": f"{int(1000 * case.spacing * 10 ** draw.uniform(0.3, 2))}ns",
                       "count": case.count // 3}
    elif kind == "spurious-retransmission":
        # The replies are held up now and then, for longer than the sender waits.
        for _ in range(draw.randint(6, 12)):
            case.after += [case.wait(0.06), f"netem reverse delay {case.delay * 20 + 1000}us",
                           f"wait {3 * case.delay}us", f"netem reverse delay {case.delay}us"]


def diagnose(build: Path, seed: int) -> tuple[str, list[str]]:
    """Returns the planted cause, and the kinds that audit names from its capture."""
    draw = random.Random(seed)
    kind, case = KINDS[seed % len(KINDS)], draw_network(draw)
    plant(kind, case, draw)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "case.srd").write_text(case.text())
        subprocess.run([build / "bin/srdlab", "run", folder / "case.srd", "--seed", str(seed),
                        "--plugin", build / "lib/srd-ref.so", "--keep", "--out", folder],
                       env=os.environ | case.environment, stdout=subprocess.DEVNULL)
        audit = subprocess.run([build / "bin/srdlab", "audit", "--json", folder / "case.pcap"],
                               stdout=subprocess.PIPE).stdout
    return kind, [cause["kind"] for cause in json.loads(audit)["diagnosis"]]


def main(build: Path, first: int = 1, count: int = 260) -> int:
    tried: Counter[str] = Counter()
    right: Counter[str] = Counter()
    for seed in range(first, first + count):
        kind, named = diagnose(build, seed)
        tried[kind] += 1
        if (named + [HEALTHY])[0] == kind:
            right[kind] += 1
        else:
            print(f"seed {seed}: {kind} was taken for {', '.join(named) or HEALTHY}")
    for kind in dict.fromkeys(KINDS):
        print(f"{kind:25}{right[kind]:4} of {tried[kind]}")
    healthy = tried.pop(HEALTHY)
    accused = healthy - right.pop(HEALTHY, 0)
    print(f"Named rightly: {right.total()} of {tried.total()}. Accused: {accused} of {healthy}.")
    return int(right.total() < LEAST_RIGHT * tried.total() or accused > MOST_ACCUSED * healthy)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), *map(int, sys.argv[2:])))
