"""Checks that libsrd's core is in layers, with no cycle among its modules.

A module is a .c file and its header. One module depends on another if it includes the other's
header, or if its object file uses a symbol that the other's defines.

Usage: test_layers.py NM OBJECT...
"""
import graphlib
import re
import subprocess
import sys
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[1] / "src"
LAYERS = ["support", "codec", "congestion", "transport", "objects"]

Graph = dict[str, set[str]]


def module_of(source: Path) -> str:
    return str(source.resolve().relative_to(SOURCES).with_suffix(""))


def include_graph() -> Graph:
    graph: Graph = {}
    for source in sorted(SOURCES.rglob("*.[ch]")):
        names = re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', source.read_text(), re.MULTILINE)
        headers = [folder / name for name in names for folder in (source.parent, SOURCES)]
        used = graph.setdefault(module_of(source), set())
        used.update(module_of(header) for header in headers if header.exists())
    return graph


def symbols(nm: str, option: str, file: str) -> list[str]:
    listing = subprocess.check_output([nm, "-P", "-g", option, file], text=True)
    return [line.split()[0] for line in listing.splitlines()]


def call_graph(nm: str, files: list[str]) -> Graph:
    objects = {}
    for source in SOURCES.rglob("*.c"):
        ending = f"/src/{module_of(source)}.c.o"
        (objects[module_of(source)],) = [file for file in files if file.endswith(ending)]
    definer = {symbol: module for module, file in objects.items()
               for symbol in symbols(nm, "--defined-only", file)}
    return {module: {definer[symbol] for symbol in symbols(nm, "-u", file) if symbol in definer}
            for module, file in objects.items()}


def layer_of(module: str) -> int:
    return LAYERS.index(module.split("/")[0])


def problems_of(graph: Graph) -> list[str]:
    problems = [f"{module} uses {other}, which is in a higher layer"
                for module, used in graph.items() for other in sorted(used)
                if layer_of(other) > layer_of(module)]
    without_self = {module: used - {module} for module, used in graph.items()}
    try:
        graphlib.TopologicalSorter(without_self).prepare()
    except graphlib.CycleError as error:
        problems.append("cycle: " + " -> ".join(reversed(error.args[1])))
    return problems


def main() -> int:
    includes = include_graph()
    calls = call_graph(sys.argv[1], sys.argv[2:])
    if not any(includes.values()) or not any(calls.values()):
        sys.exit("found no dependencies, so nothing was checked")
    if strays := [module for module in includes if module.split("/")[0] not in LAYERS]:
        sys.exit(f"in no layer: {', '.join(strays)}")
    if len({source.name for source in SOURCES.rglob("*.c")}) < len(calls):
        sys.exit("two sources have one name, but the edits of faults.toml name no folder")
    # A cycle may consist of includes and calls together.
    problems = problems_of({module: used | calls.get(module, set())
                            for module, used in includes.items()})
    print("\n".join(problems) or f"{len(includes)} modules in {len(LAYERS)} layers, with no cycle")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
