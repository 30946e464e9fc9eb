"""docs/your-stack.md, followed to the letter."""
import re
import subprocess

import pytest

from lab import BUILD, ENVIRONMENT, NAIVE, ROOT, filters, naive, report, srdlab

pytestmark = [pytest.mark.once, pytest.mark.slow]
GUIDE = (ROOT / "docs/your-stack.md").read_text()


def test_each_mistake_of_the_example_is_found_as_the_guide_says(tmp_path):
    rows = re.findall(r"^\| (\d) \|.*\| `(.*)` \| (SRD\S+) \|", GUIDE, re.MULTILINE)
    assert [row[0] for row in rows] == re.findall(r"(\d): ", (NAIVE / "naive.py").read_text())
    srdlab("run", "--iut", naive(tmp_path), *filters(row[1] for row in rows), "--jobs", 2,
           "--out", tmp_path, status=1)
    assert {(test["name"], test["violations"][0]["requirement"])
            for test in report(tmp_path)["tests"]} == {row[1:] for row in rows}


def test_the_guides_commands_work(tmp_path):
    (tmp_path / "conformance").symlink_to(ROOT / "conformance")
    path = f"{BUILD}/bin:/usr/bin:/bin"
    statuses = [subprocess.run(line, shell=True, cwd=tmp_path, env={**ENVIRONMENT, "PATH": path})
                .returncode for line in re.findall(r"```sh\n(.*)\n```", GUIDE)]
    assert statuses == [0, 0, 1, 0]
    assert report(tmp_path / "out")["summary"]["pass"] > 0
