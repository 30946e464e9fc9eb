"""How much of the sources some inputs reach, by clang's counters."""
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import corpus
from targets import ROOT, Setup, Target

PARTS = {"libsrd's core": "ref/src", "the dissector": "dissector",
         "the wire monitor": "conformance/protocols/srd/monitor",
         "RoCE's checker": "conformance/protocols/roce/monitor"}


def share(files: list[dict[str, Any]], kind: str) -> str:
    covered, count = (sum(file["summary"][kind][key] for file in files)
                      for key in ("covered", "count"))
    return f"{100 * covered / count:.1f}% of {count} {kind}"


def measure(setup: Setup, inputs: dict[Target, list[bytes]], profile: Path) -> dict[str, str]:
    """Leaves the merged counts in `profile`, for llvm-cov."""
    with tempfile.TemporaryDirectory() as scratch:
        for target, data in inputs.items():
            subprocess.run([setup.program(target), *corpus.add(Path(scratch, target.name), data)],
                           env={**setup.environment(),
                                "LLVM_PROFILE_FILE": f"{scratch}/{target.name}.profraw"},
                           capture_output=True, check=True)
        subprocess.run(["llvm-profdata", "merge", *Path(scratch).glob("*.profraw"), "-o", profile],
                       check=True)
    programs = [f"--object={setup.program(target)}" for target in inputs]
    export = subprocess.run(["llvm-cov", "export", "--summary-only", f"--instr-profile={profile}",
                             *programs], capture_output=True, check=True).stdout
    parts = {name: [file for file in json.loads(export)["data"][0]["files"]
                    if Path(file["filename"]).is_relative_to(ROOT / folder)]
             for name, folder in PARTS.items()}
    return {name: f"{share(files, 'lines')}, {share(files, 'branches')}"
            for name, files in parts.items() if files}
