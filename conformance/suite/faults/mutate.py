"""Runs the suite alone against a seeded sample of mutants. Run it again to resume."""
import argparse
import hashlib
import json
import os
import shutil
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from builder import ROOT, SOURCES, Builder, BuildError, exit_with
from mutants import Mutant, all_mutants

SURVIVORS = Path(__file__).with_name("survivors.toml")
TARGET = 0.95
SURVIVED = "survived"
UNBUILDABLE = "does not build"


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


def try_mutant(builder: Builder, results: Path, mutant: Mutant) -> str:
    """Gives the test that killed it, or SURVIVED or UNBUILDABLE."""
    name = digest(mutant.name.encode())
    saved = results / name
    if saved.exists():
        return str(json.loads(saved.read_text())["outcome"])
    try:
        plugin = builder.build(name, mutant.sources())
    except BuildError:
        outcome = UNBUILDABLE
    else:
        report = builder.run(plugin, ["--fail-fast", "--iut-timeout", "2s"])
        # An error is no pass either: the run does not say that the mutant conforms.
        failed = [test["name"] for test in report["tests"] if test["verdict"] in ("fail", "error")]
        outcome = failed[0] if failed else SURVIVED
    shutil.rmtree(builder.folder / name)
    saved.with_suffix(".new").write_text(json.dumps({"mutant": mutant.name, "outcome": outcome}))
    saved.with_suffix(".new").rename(saved)
    return outcome


def campaign_folder(builder: Builder) -> Path:
    """Results hold for one reference, one suite and one build of srdlab."""
    suite = [path for folder in ("conformance/suite", "captures")
             for path in sorted((ROOT / folder).rglob("*")) if path.is_file()]
    inputs = builder.srdlab, *SOURCES.values(), *suite
    folder = builder.folder / f"results-{digest(*(path.read_bytes() for path in inputs))}"
    folder.mkdir(exist_ok=True)
    return folder


def summarise(outcomes: dict[Mutant, str]) -> bool:
    reasons = tomllib.loads(SURVIVORS.read_text())
    if stale := reasons.keys() - {mutant.name for mutant in all_mutants()}:
        print("survivors.toml names mutants that no longer exist:", *sorted(stale), sep="\n    ")
    built = sum(outcome != UNBUILDABLE for outcome in outcomes.values())
    survivors = [mutant for mutant, outcome in outcomes.items() if outcome == SURVIVED]
    killed = built - len(survivors)
    missed = 0
    for mutant in sorted(survivors, key=lambda mutant: (mutant.file, mutant.line)):
        kind, why = reasons.get(mutant.name, ("unclassed", "nobody has looked at it"))
        missed += kind in ("required", "unclassed")
        print(f"{mutant.name}\n    line {mutant.line}, {kind}: {why}")
    print(f"{built} mutants built, {killed} killed: {killed / max(built, 1):.1%} of all, and "
          f"{killed / max(killed + missed, 1):.1%} counting only the {missed} survivors that are "
          "required or unclassed")
    return not stale and killed > 0 and killed >= TARGET * (killed + missed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=310)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="where srdlab was built")
    options = parser.parse_args()
    # By a hash of each name, so that the sample stays much the same as the sources change.
    sample = sorted(all_mutants(), key=lambda mutant: digest(
        str(options.seed).encode(), mutant.name.encode()))[:options.count]
    builder = Builder(options.build / "bin/srdlab", options.build / "mutants")
    unchanged, _ = builder.count(builder.build("unchanged", {}), [])
    if unchanged["fail"] + unchanged["error"] > 0:
        raise BuildError("the reference itself fails, so every mutant would count as killed")
    outcomes: dict[Mutant, str] = {}
    with ThreadPoolExecutor(options.jobs) as pool:
        results = pool.map(partial(try_mutant, builder, campaign_folder(builder)), sample)
        for mutant, outcome in zip(sample, results):
            outcomes[mutant] = outcome
            if sys.stderr.isatty():
                print(f"{len(outcomes)} of {len(sample)}", end="\r", file=sys.stderr)
    return 0 if summarise(outcomes) else 1


if __name__ == "__main__":
    exit_with(main)
