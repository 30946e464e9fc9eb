"""Measures how often srdlab audit names the causes that a seeded scenario has planted.

    diagnosis.py BUILD [FIRST-SEED [COUNT]]

Each seed draws a network, a sender, other traffic, and one cause, two or none. The transfer from
host a to host b is captured at each end. Exits with 1 if a target is missed."""
import json
import math
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

HEALTHY = "healthy"
TWO = "two at once"
KINDS = ["dead-ports", "lossy-ports", "slow-ports", "random-loss", "rate-drop", "queueing",
         "receiver-not-ready", "window-limited", "application-limited", "spurious-retransmission",
         "outage", TWO, TWO, HEALTHY, HEALTHY, HEALTHY, HEALTHY]
OF_PORTS = ["dead-ports", "lossy-ports", "slow-ports"]
OF_LOSS = ["dead-ports", "lossy-ports", "random-loss", "outage"]
PAIRS = [[first, second] for first in [*OF_PORTS, "random-loss"]
         for second in ("slow-ports", "rate-drop", "receiver-not-ready", "application-limited",
                        "outage") if first != second]
# The name that a capture at the receiver can give to a cause. It cannot show the others.
AT_RECEIVER = {kind: "loss" for kind in OF_LOSS} | {
    kind: kind for kind in ("receiver-not-ready", "spurious-retransmission")}
LEAST_RIGHT = 0.95
MOST_ACCUSED = 0.02
HEALTHY_USE = 0.75  # of its share of the link, or the transfer is no example of health
LEAST_MET = 8  # packets that a fault must delay or have sent again, or it was no cause of anything
HEADERS = 90  # the bytes of a packet that are not its message
ADDRESSES = ["192.0.2.1:7373", "192.0.2.2:7374"]  # of the first two in `hosts`


@dataclass
class Case:
    """A stream through a bottleneck, which it can fill. Times are in microseconds."""
    megabits: int
    delay: int
    jitter: str
    sizes: tuple[int, int]
    count: int
    paths: int
    sender: str
    company: str
    depth: float  # in windows
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    effects: list[str] = field(default_factory=list)
    stream: dict[str, object] = field(default_factory=dict)
    fixed_window: int = 0

    @property
    def spacing(self) -> float:
        return 8 * (sum(self.sizes) / 2 + HEADERS) / self.megabits

    @property
    def window(self) -> int:
        """The packets that fill the network."""
        return int(2 * self.delay / self.spacing) + 2

    def link(self, share: float = 1, limit: int = 4000) -> str:
        return f"netem downlink b rate {int(self.megabits * share * 1000)}kbit limit {limit}"

    def route(self, where: str, times: float = 1, more: str = "") -> str:
        return f"netem {where} delay {int(self.delay * times)}us {self.jitter} {more}"

    def wait(self, share: float) -> str:
        return f"wait {int(share * self.count * self.spacing)}us"

    def other_stream(self) -> list[str]:
        """Traffic at a sixth of the link's rate, for as long as a healthy transfer takes."""
        return [f"stream {self.company} count={self.count // 5} size={sum(self.sizes) // 2} "
                f"depth={self.window + 8} every={int(6000 * self.spacing)}ns"] * bool(self.company)

    def text(self, is_at_sender: bool) -> str:
        """The capture is the first host's, and `forward` leads away from that host."""
        keys = {"count": self.count, "size": self.sizes[0], "max_size": self.sizes[1],
                "depth": int(self.depth * self.window) + 2}
        stream = " ".join(f"{key}={value}" for key, value in (keys | self.stream).items())
        hosts, out, back = (("a b c", "forward", "reverse") if is_at_sender else
                            ("b a c", "reverse", "forward"))
        lines = [f"hosts {hosts}", f"paths {self.paths}", self.route(""), self.link(),
                 *self.before, *self.other_stream(), f"stream on=a to=b {stream}", *self.after,
                 "expect drained", *self.effects, ""]
        return "\n".join(lines).format(out=out, back=back)

    def environment(self) -> dict[str, str]:
        if self.fixed_window:
            return {"SRD_REF_CONTROLLER": "fixed", "SRD_REF_FIXED_WINDOW": str(self.fixed_window)}
        return {"SRD_REF_CONTROLLER": "nscc", "SRD_REF_LINK_RATE": str(self.megabits * 10**6),
                "SRD_REF_BASE_RTT": str(2000 * self.delay)} if self.sender == "nscc" else {}

    def plugin(self) -> str:
        is_independent = self.sender == "independent" and not self.fixed_window
        return "lib/srd-independent.so" if is_independent else "lib/srd-ref.so"


def spread(draw: random.Random, least: float, most: float) -> int:
    """Each order of magnitude is as likely as the next."""
    return int(math.exp(draw.uniform(math.log(least), math.log(most))))


def draw_case(draw: random.Random, kinds: list[str]) -> Case:
    while True:
        delay, size = spread(draw, 10, 10000), draw.randint(200, 1400)
        shape = draw.choice(["uniform", "normal", "pareto"])
        jitter = f"{int(delay * draw.uniform(20, 200))}ns distribution {shape}"
        case = Case(spread(draw, 20, 25000), delay, draw.choice(["", jitter]),
                    draw.choice([(size, size), (32, 1400)]), spread(draw, 400, 8000),
                    draw.choice([1, 2, 3, 4, 8, 16]),
                    draw.choice(["default", "default", "nscc", "independent"]),
                    draw.choice(["", "", "on=c to=b", "on=a to=c", "on=b to=a"]),
                    draw.uniform(1.2, 1.7))
        if (8 <= case.window <= min(200, case.count / 20) and
                case.paths > len(set(kinds) & set(OF_PORTS))):
            return case


def plant_in_network(kind: str, case: Case, draw: random.Random, route: int) -> None:
    path = f"{{out}} path {route}"
    if kind == "dead-ports":
        case.after += [*[case.wait(draw.uniform(0.1, 0.4))] * (draw.random() < 0.5),
                       case.route(path, more="loss 100%")]
    elif kind == "lossy-ports":
        case.before += [case.route(path, more=f"loss {draw.randint(10, 40)}%")]
        case.count = max(case.count, 200 * case.paths)  # or there may be too few losses to tell
    elif kind == "slow-ports":
        case.before += [case.route(path, draw.uniform(2.5, 6))]
    elif kind == "random-loss":
        loss = draw.uniform(max(0.5, 1000 / case.count), 6)
        model = draw.choice([f"{loss:.2f}%", f"gemodel {loss / 2:.2f}% 50%"])
        case.before += [case.route("{out}", more=f"loss {model}")]
    elif kind == "rate-drop":
        wait, share = case.wait(draw.uniform(0.2, 0.5)), draw.uniform(0.08, 0.4)
        recovery = [case.wait(draw.uniform(0.6, 2)), case.link()] * (draw.random() < 0.7)
        case.after += [wait, case.link(share, draw.choice([4000, case.window])), *recovery]
    elif kind == "outage":
        case.after += [case.wait(draw.uniform(0.1, 0.5)), "netem downlink b loss 100%",
                       f"wait {case.delay * spread(draw, 20, 100)}us", case.link()]
    elif kind == "spurious-retransmission":
        # The replies are held up now and then, for longer than the sender waits.
        case.company = ""  # or its retransmissions would pass for the effect
        for _ in range(draw.randint(6, 12)):
            case.after += [case.wait(0.06), case.route("{back}", 20 + 1000 / case.delay),
                           f"wait {3 * case.delay}us", case.route("{back}")]


def plant_in_hosts(kind: str, case: Case, draw: random.Random) -> None:
    if kind == "queueing":
        case.fixed_window = int(case.window * draw.uniform(3, 6) + 200 / case.spacing)
        case.stream = {"depth": case.fixed_window}
        case.count = max(case.count, 4 * case.fixed_window)
        if draw.random() < 0.5:  # the queue is too short for that window
            case.before += [case.link(limit=int(case.window * draw.uniform(0.5, 2)))]
    elif kind == "receiver-not-ready":
        case.stream = {"buffers": draw.randint(4, case.window), "count": min(case.count, 1500),
                       "repost": f"{int(case.delay * draw.uniform(4, 20))}us"}
    elif kind == "window-limited":
        window = max(1, int(case.window * draw.uniform(0.1, 0.6)))
        if draw.random() < 0.5:
            case.stream = {"depth": window}
        else:
            # It counts in the largest packets.
            case.fixed_window = max(1, window * sum(case.sizes) // (2 * case.sizes[1]))
    elif kind == "application-limited":
        case.stream = {"every": f"{int(case.spacing * spread(draw, 2000, 100000))}ns"}
    if kind == HEALTHY and case.sender != "independent":
        case.depth *= draw.choice([1, 3])  # a controller that watches the delay holds back


@dataclass
class Outcome:
    """What audit said of the transfer from a to b, and what the simulator knows."""
    named: list[str]
    states_limits: bool
    had_effect: bool
    dropped: int
    routes: list[int]  # the packets that took each
    link_use: float


def observe(build: Path, case: Case, seed: int, is_at_sender: bool) -> Outcome:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "case.srd").write_text(case.text(is_at_sender))
        subprocess.run([build / "bin/srdlab", "run", folder / "case.srd", "--seed", str(seed),
                        "--plugin", build / case.plugin(), "--keep", "--out", folder],
                       env=os.environ | case.environment(), stdout=subprocess.DEVNULL)
        test, = json.loads((folder / "report.json").read_text())["tests"]
        audit = json.loads(subprocess.run(
            [build / "bin/srdlab", "audit", "--json", folder / "case.pcap"],
            stdout=subprocess.PIPE).stdout)
    ends = ADDRESSES if is_at_sender else ADDRESSES[::-1]
    contexts = [context for context in audit["contexts"]
                if [context["sender"], context["receiver"]] == ends]
    numbers = [context["number"] for context in contexts]
    needed = 1000 * case.spacing * case.count * (1.2 if case.company == "on=c to=b" else 1)
    return Outcome([cause["kind"] for cause in audit["diagnosis"] if cause["context"] in numbers],
                   "diagnosis_limits" in audit, test["verdict"] != "unsupported",
                   test["traffic"]["dropped"], test["traffic"]["paths"],
                   needed / (contexts[-1]["end_ns"] - contexts[0]["start_ns"]))


def diagnose(build: Path, seed: int) -> tuple[list[str], Outcome, Outcome]:
    """Returns the planted causes, and the outcomes at the sender and at the receiver."""
    draw = random.Random(seed)
    kind = KINDS[seed % len(KINDS)]
    kinds = draw.choice(PAIRS) if kind == TWO else [kind]
    while True:
        case = draw_case(draw, kinds)
        first_route = draw.randrange(case.paths)
        for index, planted in enumerate(kinds):
            plant_in_network(planted, case, draw, (first_route + index) % case.paths)
            plant_in_hosts(planted, case, draw)
        if set(kinds) & set(AT_RECEIVER):
            case.effects = [f"assume sent >= posted+{LEAST_MET}"]
        at_sender, at_receiver = (observe(build, case, seed, end) for end in (True, False))
        was_met = all(at_sender.routes[(first_route + index) % case.paths] >= LEAST_MET
                      for index, planted in enumerate(kinds) if planted in OF_PORTS)
        if kind == HEALTHY and at_sender.link_use >= HEALTHY_USE:
            return [], at_sender, at_receiver
        if kind != HEALTHY and was_met and at_sender.had_effect and at_receiver.had_effect:
            return kinds, at_sender, at_receiver


def is_right_at_sender(kinds: list[str], outcome: Outcome) -> bool:
    """One of the planted causes comes first, and all are named."""
    named = outcome.named
    return set(kinds) <= set(named) and named[0] in kinds if kinds else not named


def is_right_at_receiver(kinds: list[str], outcome: Outcome) -> bool:
    """It names what shows there, blames nothing that was not planted, and states its limits."""
    visible = {AT_RECEIVER[kind] for kind in kinds if kind in AT_RECEIVER}
    # Any delay or loss may also make a sender repeat what has arrived.
    allowed = {*visible, *kinds, "spurious-retransmission"} if kinds else set()
    allowed |= {"loss"} if outcome.dropped else set()
    return visible <= set(outcome.named) <= allowed and outcome.states_limits


def summarize(end: str, tried: Counter[str], right: Counter[str]) -> bool:
    healthy, accused = tried[HEALTHY], tried[HEALTHY] - right[HEALTHY]
    planted, named = tried.total() - healthy, right.total() - right[HEALTHY]
    print(f"At the {end}, named rightly: {named} of {planted}. Accused: {accused} of {healthy}.")
    return named >= LEAST_RIGHT * planted and accused <= MOST_ACCUSED * healthy


def main(build: Path, first: int = 1, count: int = 340) -> int:
    tried: Counter[str] = Counter()
    right: dict[str, Counter[str]] = {"sender": Counter(), "receiver": Counter()}
    for seed in range(first, first + count):
        kinds, *outcomes = diagnose(build, seed)
        row = KINDS[seed % len(KINDS)]
        tried[row] += 1
        for end, judge, outcome in zip(right, (is_right_at_sender, is_right_at_receiver), outcomes):
            right[end][row] += judge(kinds, outcome)
            if not judge(kinds, outcome):
                print(f"seed {seed}, at the {end}: {' and '.join(kinds) or HEALTHY} was taken for "
                      f"{', '.join(outcome.named) or HEALTHY}", flush=True)
    print(f"{'':25} tried  sender  receiver")
    for row in dict.fromkeys(KINDS):
        print(f"{row:25}{tried[row]:6}{right['sender'][row]:8}{right['receiver'][row]:10}")
    return int(not all([summarize(end, tried, right[end]) for end in right]))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), *map(int, sys.argv[2:])))
