"""Fuzzes with AFL++, keeps the corpus, and explains what it finds. Exits with 1 on a new finding,
and with 2 if it could not run."""
import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import corpus
import coverage
import findings
import packages
from afl import Stats
from builds import available, build, configure
from seeds import seeds
from store import Store
from targets import IS_CHECKOUT, ROOT, SANITIZERS, TARGETS, CampaignError, Setup, Target

PREFIX = os.environ.pop("SRDLAB_FUZZ_PREFIX", None)  # of the srdlab that started this, if one did
COMMAND = "srdlab fuzz" if PREFIX else "./dev fuzz"
DEFAULT_OUT = "campaign" if PREFIX else "build/campaign"
MUTATORS = "afl-steps", "afl-packets"


def duration(text: str) -> int:
    if not (found := re.fullmatch(r"([1-9]\d*)([smh])", text)):
        raise argparse.ArgumentTypeError(f"'{text}' is no time such as 10s, 5m or 8h")
    return int(found[1]) * {"s": 1, "m": 60, "h": 3600}[found[2]]


def count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is no number above 0")
    return int(text)


def seed(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise argparse.ArgumentTypeError(f"'{text}' is no number from 0 to 999999999")
    return int(text)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=COMMAND, description=__doc__)
    add = parser.add_argument
    add("targets", nargs="*", metavar="TARGET", help=f"by default all of: {', '.join(TARGETS)}")
    add("--time", type=duration, default="10s", help="for each target (default: 10s)")
    add("--jobs", type=count, default=os.cpu_count(), metavar="N", help="runs of AFL++ at once")
    add("--out", type=Path, default=DEFAULT_OUT if PREFIX else ROOT / DEFAULT_OUT, metavar="DIR",
        help=f"for the corpus and the findings (default: {DEFAULT_OUT})")
    add("--seed", type=seed, metavar="N", help="for the same inputs each time (default: random)")
    add("--no-cmplog", action="store_true", help="which saves a build")
    add("--no-minimise", action="store_true", help="leave the corpus as it has grown")
    add("--plain", type=Path, metavar="DIR", help="take srdlab and the mutators from this build")
    add = parser.add_argument_group("another implementation").add_argument
    add("--plugin", type=Path, metavar="FILE", help="fuzz this, with coverage guidance")
    add("--build", metavar="COMMAND", help="which makes the plugin, with $CC and $CFLAGS")
    add("--iut", metavar="COMMAND", help="fuzz this through its adapter")
    add("--ignore", action="append", default=[], metavar="ID", help="a requirement that it breaks")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--replay", type=Path, metavar="BUILD", help="only run seeds and kept corpus in that build")
    add("--coverage", action="store_true", help="only measure that of seeds and kept corpus")
    add("--keep", action="store_true", help="only copy the corpus of --out to fuzz/corpus/")
    add("--export", type=Path, metavar="DIR", help="only pack seeds and kept corpus for OSS-Fuzz")
    options = parser.parse_intermixed_args()
    has_other_iut = options.plugin or options.iut
    usable = [name for name in TARGETS if TARGETS[name].is_stateful or not has_other_iut]
    if unknown := [name for name in options.targets if name not in usable]:
        parser.error(f"'{unknown[0]}' is not one of: {', '.join(usable)}")
    if (options.plugin and options.iut) or (options.build and not options.plugin):
        parser.error("give --iut, or --plugin with or without --build")
    if options.keep and not IS_CHECKOUT:
        parser.error("--keep changes the sources, so it works only in a checkout")
    usual = [name for name in usable if not (has_other_iut and TARGETS[name].is_roce)]
    options.targets = [TARGETS[name] for name in dict.fromkeys(options.targets or usual)]
    return options


def choose_iut(options: argparse.Namespace) -> dict[str, str]:
    tools = {"CC": "afl-clang-fast", "CXX": "afl-clang-fast++", "AFL_QUIET": "1",
             **dict.fromkeys(["CFLAGS", "CXXFLAGS"], f"-g -O2 -fPIC {SANITIZERS}")}
    if options.build and subprocess.call(options.build, shell=True, env={**os.environ, **tools}):
        raise CampaignError("the command of --build failed")
    if options.plugin and b"__afl_area_ptr" not in options.plugin.read_bytes():
        raise CampaignError(f"{options.plugin} was not built with afl-clang-fast, so it would give "
                            "no guidance; see --build")
    chosen = {"PLUGIN": options.plugin and options.plugin.resolve(), "IUT": options.iut,
              "IGNORE": ",".join(options.ignore)}
    return {f"SRDLAB_FUZZ_{name}": str(value) for name, value in chosen.items() if value}


def report(store: Store, runs: list[Stats], iut: list[str]) -> None:
    total = sum(run.runs for run in runs)
    speed = total / max(1, sum(run.seconds for run in runs))
    print(f"{store.target.name:10} {total:11,} runs, {speed:7,.0f} a second, stability "
          f"{min(run.stability for run in runs):5.1f}%, {max(run.edges for run in runs):5} edges, "
          f"{len(corpus.files(store.folder / 'corpus')):5} inputs")
    for folder in store.causes():
        log = (folder / "log.txt").read_text()
        line = re.search(r"^FINDING \S+ (.*)|(runtime error.*)|^SUMMARY: (.*)", log, re.MULTILINE)
        again = [str(store.setup.program(store.target)), str(folder / "input")]
        if (folder / "finding.srd").exists():
            # For RoCE, the IUT that srdlab takes by default is not the one that is fuzzed.
            endpoint = ["--plugin", f"{store.setup.plain}/lib/srdlab/srd-roce-endpoint.so"]
            again = ["srdlab", "run", str(folder / "finding.srd"),
                     *(iut or endpoint * store.target.is_roce)]
        print(f"  {'NEW' if folder.name in store.new_causes else 'known'} {folder.name}: "
              f"{line[line.lastindex or 0] if line else log.strip()[-200:]}\n"
              f"    again: {shlex.join(again)}")


def fuzz(setup: Setup, options: argparse.Namespace) -> int:
    stores = [Store(setup, target, options.out.resolve()) for target in options.targets]
    share = max(1, options.jobs // len(stores))
    job_seeds = [None if options.seed is None else options.seed + job for job in range(share)]
    iut = ["--iut", options.iut] if options.iut else ["--plugin", "PLAIN.so"] * bool(options.plugin)

    def campaign(store: Store) -> list[Stats]:
        store.prepare()
        with ThreadPoolExecutor(share) as pool:
            runs = list(pool.map(store.fuzz, [options.time] * share, job_seeds))
        if not options.no_minimise:
            store.minimise()
        return runs

    pool = ThreadPoolExecutor(options.jobs)
    try:
        for store, runs in zip(stores, pool.map(campaign, stores)):
            report(store, runs, iut)
            sys.stdout.flush()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return any(store.new_causes for store in stores)


def replay(setup: Setup, targets: list[Target], jobs: int) -> int:
    def replay_one(target: Target) -> bool:
        with tempfile.TemporaryDirectory() as scratch:
            paths = corpus.add(Path(scratch, "in"), [*seeds(setup, target), *corpus.kept(target)])
            failed = next(findings.failures(setup, target, paths), None)
            print(f"{target.name}: input {failed[0].name} fails:\n{failed[1].log}" if failed
                  else f"{target.name}: {len(paths)} inputs pass", flush=True)
            return bool(failed)

    with ThreadPoolExecutor(jobs) as pool:
        return any(list(pool.map(replay_one, targets)))


def show_coverage(setup: Setup, targets: list[Target]) -> None:
    for name, inputs in (("seeds", {target: seeds(setup, target) for target in targets}),
                         ("corpus", {target: corpus.kept(target) for target in targets})):
        for part, text in coverage.measure(setup, inputs, setup.fuzzers / f"{name}.prof").items():
            print(f"{name:6}  {part:13}  {text}")


def export(setup: Setup, targets: list[Target], out: Path) -> None:
    for target in targets:
        with tempfile.TemporaryDirectory() as scratch:
            corpus.add(Path(scratch, "in"), [*seeds(setup, target), *corpus.kept(target)])
            corpus.pack(Path(scratch, "in"), out / f"fuzz-{target.name}_seed_corpus.zip")
        (out / f"fuzz-{target.name}.dict").write_bytes(
            (ROOT / f"fuzz/dictionaries/{target.dictionary}.dict").read_bytes())


def plain_builds(options: argparse.Namespace) -> tuple[Path, Path]:
    """Returns the folder that has srdlab, and the one that has the mutators."""
    if options.plain:
        return options.plain.resolve(), options.plain.resolve()
    if PREFIX:
        return Path(PREFIX), build("default", *MUTATORS)
    folder = build("default", "srdlab", "srd-ref-iut", "srd-roce-endpoint", *MUTATORS)
    return folder, folder


def main(options: argparse.Namespace) -> int:
    if options.replay:
        folder = options.replay.resolve()
        return replay(Setup(folder, folder), available(folder, options.targets), options.jobs)
    if not (options.export or options.coverage):
        packages.check()
    iut = choose_iut(options)
    plain, mutators = plain_builds(options)
    if options.export:
        export(Setup(plain, plain), options.targets, options.export)
        return 0
    preset = "coverage" if options.coverage else "afl"
    options.targets = available(configure(preset), options.targets)
    programs = [f"fuzz-{target.name}" for target in options.targets]
    setup = Setup(plain, build(preset, *programs))
    if options.coverage:
        show_coverage(setup, options.targets)
    elif options.keep:
        for target in options.targets:
            corpus.keep(setup, target, options.out / target.name / "corpus")
    else:
        has_cmplog = not (options.no_cmplog or options.plugin or options.iut)
        cmplog = build("cmplog", *programs) if has_cmplog else None
        return fuzz(replace(setup, cmplog=cmplog, iut=iut, mutators=mutators), options)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(read_options()))
    except (CampaignError, OSError) as error:
        print(f"{COMMAND}: {error}", file=sys.stderr, flush=True)
        os._exit(2)  # without waiting for the other targets, whose runs the next campaign takes up
    except KeyboardInterrupt:
        os._exit(130)
