"""Tests the suite: it must catch each broken implementation, and pass each legal one."""
import argparse
import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from builder import (ROCE_FOLDERS, ROOT, SOURCE_FOLDERS, Entry, Builder, BuildError, cited,
                     exit_with, load, sources_in, tests_citing)

HERE = Path(__file__).resolve().parent
REPLAYS = "[replays]"  # it breaks the same requirement again, and the reference passes
AUDITS = "[audits]"  # the packets alone prove the broken requirement
LEAST_REPLAYING = {"faults": 30, "roce": 25}
REAL_TIME_TRIES = 3

Runs = list[list[str]]  # the options of each run that a variant has to pass


def check_capture(builder: Builder, plugin: Path, fault: Entry, capture: Path) -> list[str]:
    """What the capture of a failure is good for, with nothing else to go by."""
    name = "srd-roce-endpoint" if fault.profile == "roce" else "srd-ref"
    reference = builder.srdlab.parents[1] / f"lib/{name}.so"
    marks = []
    status, broken = cited(builder.srdlab, "replay", capture, "--plugin", reference)
    if status == 1:
        raise BuildError(f"the reference breaks {broken} in: srdlab replay {capture}")
    _, broken = cited(builder.srdlab, "replay", capture, "--plugin", plugin)
    if status == 0 and fault.breaks in broken:
        marks.append(REPLAYS)
    if fault.breaks in cited(builder.srdlab, "audit", capture)[1]:
        marks.append(AUDITS)
    return marks


def check_fault(builder: Builder, _runs: Runs, fault: Entry) -> tuple[bool, str]:
    plugin = builder.build(fault.name, fault.sources(builder.files))
    # The tests written for that requirement usually do, and take a fraction of the time.
    first = [fault.caught_by] if fault.caught_by else builder.tests_about(fault)
    likely = [word for test in first for word in ("--filter", test)]
    tries: list[list[str]] = [likely, ["--quick"], []]
    for options in tries if likely else tries[1:]:
        report = builder.run(plugin, ["--profile", fault.profile, *options])
        if tests := tests_citing(report, fault.breaks):
            capture = plugin.parent / f"out/{tests[0]}.pcap"
            is_replayable = fault.profile != "service" and "sweeps/" not in tests[0]
            marks = check_capture(builder, plugin, fault, capture) if is_replayable else []
            return True, " ".join([f"{fault.breaks:11} {tests[0]:44}", *marks]).rstrip()
    others = {found["requirement"] for test in report["tests"] for found in test["violations"]}
    return False, f"{fault.breaks:11} MISSED; cited: {' '.join(sorted(others)) or 'nothing'}"


def check_in_real_time(builder: Builder, _runs: Runs, fault: Entry) -> tuple[bool, str]:
    """Runs the tests that catch it in virtual time, one by one, in the emulated device."""
    plugin = builder.build(fault.name, fault.sources())
    likely = [word for test in builder.tests_about(fault) for word in ("--filter", test)]
    tests = (tests_citing(builder.run(plugin, ["--quick", *likely]), fault.breaks)
             or tests_citing(builder.run(plugin, ["--quick"]), fault.breaks))
    device = builder.build_device(plugin)
    # Few of the congestion tests apply in real time.
    tests.sort(key=lambda test: test.startswith("congestion/"))
    for test in tests[:REAL_TIME_TRIES]:
        try:
            if tests_citing(builder.run(device, ["--filter", test]), fault.breaks):
                return True, f"{fault.breaks:11} {test}"
        except BuildError as error:
            return False, f"{fault.breaks:11} NO VERDICT: {str(error).strip()}"
    return False, f"{fault.breaks:11} MISSED"


def check_variant(builder: Builder, runs: Runs, variant: Entry) -> tuple[bool, str]:
    plugin = builder.build(variant.name, variant.sources(builder.files))
    total: Counter[str] = Counter()
    for options in runs:
        verdicts, broken = builder.count(plugin, options)
        total += verdicts
        if total["fail"] + total["error"] > 0 or broken - set(variant.misses):
            return False, f"REJECTED: srdlab run --plugin {plugin} {' '.join(options)}"
    return total["pass"] > 0, ", ".join(f"{total[verdict]} {verdict}"
                                        for verdict in ("pass", "warn", "unsupported"))


def check_roce(builder: Builder, runs: Runs, entry: Entry) -> tuple[bool, str]:
    check = check_fault if entry.breaks else check_variant
    return check(builder, runs, replace(entry, profile="roce"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["faults", "variants", "roce"])
    parser.add_argument("names", nargs="*", help="only these")
    parser.add_argument("--seeds", type=int, default=1, help="for each variant")
    parser.add_argument("--quick", action="store_true", help="run the variants without the sweeps")
    parser.add_argument("--wall", action="store_true",
                        help="put each fault in the emulated device, and run it on the wall clock")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="where srdlab was built")
    options = parser.parse_intermixed_args()
    entries = {entry.name: entry for entry in load(HERE / f"{options.kind}.toml")}
    if unknown := set(options.names) - entries.keys():
        parser.error(f"not among the {options.kind}: {' '.join(sorted(unknown))}")
    if options.seeds < 1 or options.jobs < 1:
        parser.error("--seeds and --jobs are at least 1")
    chosen = [entries[name] for name in options.names or entries]
    folders = ROCE_FOLDERS if options.kind == "roce" else SOURCE_FOLDERS
    for entry in chosen:
        entry.sources(sources_in(folders))  # so that a stale edit shows at once
    builder = Builder(options.build / "bin/srdlab", options.build / options.kind,
                      source_folders=folders)
    check_one = {"faults": check_fault, "variants": check_variant, "roce": check_roce}[options.kind]
    if options.wall and options.kind == "faults":
        check_one = check_in_real_time
    extent = "--quick" if options.quick else "--full"
    runs = [[extent, "--seed", str(seed)] for seed in range(1, options.seeds + 1)]
    check = partial(check_one, builder, runs)
    good = 0
    lines = []
    with ThreadPoolExecutor(options.jobs) as pool:
        for entry, (is_good, line) in zip(chosen, pool.map(check, chosen)):
            print(f"{entry.name:30} {line}", flush=True)
            good += is_good
            lines.append(line)
    outcome = {"faults": "faults caught", "variants": "variants passed",
               "roce": "faults caught or variants passed"}[options.kind]
    print(f"{good} of {len(chosen)} {outcome}; plugins and reports: {builder.folder}")
    if check_one in (check_fault, check_roce):
        replaying, audited = (sum(mark in line for line in lines) for mark in (REPLAYS, AUDITS))
        print(f"From the capture of that failure, replay brings back {replaying} "
              f"and audit proves {audited}")
        if not options.names and replaying < LEAST_REPLAYING[options.kind]:
            return 1
    return 0 if good == len(chosen) else 1


if __name__ == "__main__":
    exit_with(main)
