"""The table of mistakes in docs/your-stack.md. test_manual.py runs the page's commands."""
import re

import pytest

from lab import NAIVE, ROOT, filters, naive, report, srdlab

pytestmark = [pytest.mark.once, pytest.mark.slow]
GUIDE = (ROOT / "docs/your-stack.md").read_text()


def test_each_mistake_of_the_example_is_found_as_the_guide_says(tmp_path):
    rows = re.findall(r"^\| (\d) \|.*\| `(.*)` \| (SRD\S+) \|", GUIDE, re.MULTILINE)
    assert [row[0] for row in rows] == re.findall(r"(\d): ", (NAIVE / "naive.py").read_text())
    srdlab("run", "--iut", naive(tmp_path), *filters(row[1] for row in rows), "--jobs", 2,
           "--out", tmp_path, status=1)
    assert {(test["name"], test["violations"][0]["requirement"])
            for test in report(tmp_path)["tests"]} == {row[1:] for row in rows}
