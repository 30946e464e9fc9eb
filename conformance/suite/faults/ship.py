"""Builds every faulty and every unusual implementation as a plugin, for srd-faulty-iut to run.

The build calls this. The folder gets NAME.so for each, and a list of them all for people to read.
"""
import argparse
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from builder import Entry, Builder, BuildError, load

HERE = Path(__file__).resolve().parent


def listing(faults: list[Entry], variants: list[Entry]) -> str:
    width = max(len(entry.name) for entry in faults + variants)
    lines = ["Faulty implementations, each with the requirement that it breaks:"]
    lines += [f"  {fault.name:{width}}  {fault.breaks:11}  {fault.about}" for fault in faults]
    lines += ["", "Unusual implementations, which break none:"]
    lines += [f"  {variant.name:{width}}  {variant.about}" for variant in variants]
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scratch", type=Path, required=True, help="a folder for object files")
    parser.add_argument("--compiler", default="cc")
    options = parser.parse_args()
    faults, variants = load(HERE / "faults.toml"), load(HERE / "variants.toml")
    builder = Builder(Path("srdlab"), options.scratch, [options.compiler, "-s", "-Wl,-z,defs"])

    def ship(entry: Entry) -> None:
        shutil.move(builder.build(entry.name, entry.sources()), options.folder / f"{entry.name}.so")

    shutil.rmtree(options.folder, ignore_errors=True)
    options.folder.mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        list(pool.map(ship, faults + variants))
    (options.folder / "list.txt").write_text(listing(faults, variants))


if __name__ == "__main__":
    try:
        main()
    except BuildError as error:
        sys.exit(str(error))
