"""Mechanical one-place changes to the transport's sources."""
import re
from dataclasses import dataclass
from typing import Iterator

from builder import SOURCES

# What decides the packets and the completions; not the containers or the application's objects.
TRANSPORT = ("abort.c ack.c controller.c delay.c deliver.c inbound.c lifecycle.c outbound.c "
             "packet.c paths.c peer.c rate_control.c receive.c recovery.c reply.c rnr.c rtt.c "
             "scheduler.c sent_packet.c submit.c transmit.c ud.c verdict.c").split()

# The sources are formatted, so a binary operator has a space before it.
CHANGES = [
    (r"(?<= )==(?=\s)", "!="), (r"(?<= )!=(?=\s)", "=="),
    (r"(?<= )<(?=\s)", "<="), (r"(?<= )<=(?=\s)", "<"),
    (r"(?<= )>(?=\s)", ">="), (r"(?<= )>=(?=\s)", ">"),
    (r"(?<= )&&(?=\s)", "||"), (r"(?<= )\|\|(?=\s)", "&&"),
    (r"!(?=[\w(])", ""), (r" [-+] 1U?\b", ""),
    (r"\bsrd_min\b", "srd_max"), (r"\bsrd_max\b", "srd_min"),
    # A whole call or assignment.
    (r"(?<=    )[*a-z_][\w.>\[\]-]*(?:\(.*\)| [-+|]?= .*|\+\+|--);", ";"),
]


@dataclass(frozen=True)
class Mutant:
    file: str
    start: int
    end: int
    new: str
    line: int
    name: str  # it holds no line number, so it outlives changes elsewhere in the file

    def sources(self) -> dict[str, str]:
        text = SOURCES[self.file].read_text()
        return {self.file: text[:self.start] + self.new + text[self.end:]}


def only_code(text: str) -> str:
    """Blanks out comments, includes and assertions. Mutants are built without assertions."""
    inert = r"(?s)/\*.*?\*/|#include[^\n]*|SRD_ASSERT\(.*?\);"
    return re.sub(inert, lambda found: re.sub(r"\S", " ", found[0]), text)


def mutants_of(file: str) -> Iterator[Mutant]:
    code = only_code(SOURCES[file].read_text())
    names: dict[str, int] = {}
    for pattern, new in CHANGES:
        for found in re.finditer(pattern, code):
            before = code[:found.start()]
            rest = code[found.end():].partition("\n")[0]
            function = re.findall(r"(?m)^\w[^(\n]*?(\w+)\(", before) or [""]
            change = f"{before.rpartition(chr(10))[2]}[{found[0].strip()} => {new}]{rest}".strip()
            name = f"{file} {function[-1]}: {change}"
            names[name] = names.get(name, 0) + 1
            yield Mutant(file, found.start(), found.end(), new, before.count("\n") + 1,
                         name if names[name] == 1 else f"{name} #{names[name]}")


def all_mutants() -> list[Mutant]:
    return [mutant for file in TRANSPORT for mutant in mutants_of(file)]
