#!/usr/bin/env python3
"""Runs each failed test of a report again, and records its waveforms beside its transcript.

Run it in the folder where srdlab ran, since it uses the commands that the report gives."""

import argparse
import glob
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path


def record(srdlab: str, again: str, prefix: Path) -> list[str]:
    """Gives the files that the shim wrote: one for each host."""
    pattern = glob.escape(str(prefix)) + ".*.vcd"
    for stale in glob.glob(pattern):
        os.remove(stale)
    subprocess.run([srdlab, *shlex.split(again)[1:]], stdout=subprocess.DEVNULL,
                   env={**os.environ, "SRDLAB_WAVEFORM": str(prefix)})
    return sorted(glob.glob(pattern))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder that was given to srdlab's --out")
    parser.add_argument("--srdlab", default="srdlab", help="the program, if it is not in PATH")
    options = parser.parse_args()
    try:
        for test in json.loads((options.out / "report.json").read_text())["tests"]:
            if test["verdict"] in ("fail", "warn") and "transcript" in test:
                prefix = (options.out / test["transcript"]).with_suffix("")
                files = record(options.srdlab, test["again"], prefix)
                if not files:
                    sys.exit(f"{test['name']}: this command left no waveform: {test['again']}")
                print(f"{test['name']}:", *files)
    except (OSError, json.JSONDecodeError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
