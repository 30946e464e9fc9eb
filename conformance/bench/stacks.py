"""Runs the service profile against the reference and four other stacks, and prints the matrix of
docs/stacks.md. Exits with 1 if a failure is not in that stack's deviations.

    stacks.py SRDLAB FOLDER"""
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

STACKS = Path(__file__).resolve().parents[1] / "adapters/stacks"
NAMES = {"ref": "Reference", "enet": "ENet", "usrsctp": "usrsctp", "rxd": "ofi_rxd",
         "srt": "libsrt"}

EXCLUDED = {"srt": ["--exclude", "delivery/sequence-wraps"]}  # docs/stacks.md says why


def cell(verdicts: list[str]) -> str:
    count = Counter(verdicts)
    applied = len(verdicts) - count["unsupported"]
    return f"{count['pass']} of {applied}" if applied else "does not apply"


def main(srdlab: str, folder: Path) -> int:
    status = 0
    rows: dict[str, list[str]] = {}
    for name in NAMES:
        known = ["--deviations", str(STACKS / f"{name}.deviations")] * (name != "ref")
        command = [srdlab, "run", "--profile", "service", "--iut", f"srd-{name}-iut", *known,
                   *EXCLUDED.get(name, [])]
        status |= subprocess.call([*command, "--out", str(folder / name)], stdout=sys.stderr) != 0
        tests = json.loads((folder / name / "report.json").read_text())["tests"]
        for group in [*dict.fromkeys(test["name"].split("/")[0] for test in tests), ""]:
            rows.setdefault(f"`{group}`" if group else "All", []).append(
                cell([test["verdict"] for test in tests if test["name"].startswith(group)]))
    print("| Tests passed |", " | ".join(NAMES.values()), "|\n" + "|---" * (1 + len(NAMES)) + "|")
    for group, cells in rows.items():
        print("|", group, "|", " | ".join(cells), "|")
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
