"""Adds each name that no release has frozen to the folder of frozen/ for today's version.

Run it after a full build with the preset gcc, or with $SRDLAB_BUILD. It never removes a name.

A list has a name on each line. The line "run { --a --b }" stands for "run --a" and "run --b"."""
import itertools
import re
import textwrap

import frozen_layout
import frozen_names as names
import frozen_outputs as outputs
from frozen_keywords import keywords
from frozen_outputs import FROZEN
from lab import srdlab

LISTINGS = [names.exported, names.flags, names.fields, names.wireshark, names.requirements,
            names.tests, names.variables, names.installed, names.cmake, frozen_layout.layout,
            keywords, outputs.json_members, outputs.causes, outputs.tunnel_status]
LINE_LENGTH = 100


def file_name(listing):
    return "layout.h" if listing is frozen_layout.layout else f"{listing.__name__}.txt"


def read(path):
    if path.suffix == ".h":
        return frozen_layout.names_in(path.read_text())
    found = set()
    for line in path.read_text().splitlines():
        group = re.fullmatch(r"(.*) \{ (.*) \}", line)
        found |= {f"{group[1]} {word}" for word in group[2].split()} if group else {line}
    return found


def frozen(listing):
    """The names of all releases."""
    return {name for path in FROZEN.glob(f"*/{file_name(listing)}") for name in read(path)}


def as_lines(unfrozen):
    parts = sorted(name.rpartition(" ")[::2] for name in unfrozen)
    for start, group in itertools.groupby(parts, lambda part: part[0]):
        words = [word for _, word in group]
        if start and len(words) > 1:
            rows = textwrap.wrap(" ".join(words), LINE_LENGTH - len(start) - len(" {  }"),
                                 break_long_words=False, break_on_hyphens=False)
            yield from (f"{start} {{ {row} }}\n" for row in rows)
        else:
            yield from (f"{start} {word}\n".lstrip() for word in words)


def freeze(listing, release):
    unfrozen = listing() - frozen(listing)
    path = FROZEN / release / file_name(listing)
    if not unfrozen:
        return
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".h":
        text = path.read_text() if path.exists() else frozen_layout.start_of_file(release)
        path.write_text(text + frozen_layout.assertions(unfrozen))
        names.output_of("clang-format", "-i", path)
    else:
        path.write_text("".join(as_lines(unfrozen | (read(path) if path.exists() else set()))))
    print(f"{path}: {len(unfrozen)} more")


if __name__ == "__main__":
    for each in LISTINGS:
        freeze(each, re.search(r"\d+\.\d+", srdlab("--version", status=0))[0])
