"""srdlab diff: the changes between two reports, and the matrix of several."""
import html
import json

import pytest

from lab import ROOT, altered, srdlab

RELEASED = ROOT / "conformance/tests/frozen/1"
# A row for each old verdict, and a column for each new one in the same order.
CHANGES = {
    "pass":        "same    worse   worse   worse   worse   removed",
    "warn":        "better  same    worse   worse   worse   removed",
    "fail":        "better  better  same    changed changed removed",
    "unsupported": "better  changed worse   same    worse   removed",
    "error":       "better  changed worse   changed same    removed",
    "absent":      "added   added   worse   added   worse   same",
}


def stored(path, *tests, name="iut", **members):
    path.write_text(json.dumps({"format": 1, "run": {"name": name}, "tests": tests, **members}))
    return path


def result(name, verdict, *broken, message="why"):
    return {"name": name, "verdict": verdict,
            "violations": [{"requirement": rule, "message": message} for rule in broken]}


def test_a_regression_and_its_repair(tmp_path):
    twice = altered("events += [event for event in events if event['event'] == 'received']")
    srdlab("run", "--filter", "ud", "--out", "good", cwd=tmp_path, status=0)
    srdlab("run", "--filter", "ud", "--iut", twice, "--out", "bad", cwd=tmp_path, status=1)
    output = srdlab("diff", "good", "bad/report.json", cwd=tmp_path, status=1)
    assert "worse   ud/receive: pass -> fail (SRD-" in output and "ud/send" not in output
    assert output.endswith("1 worse, 0 better, 0 changed, 0 added, 0 removed, 2 same\n")
    assert "better  ud/receive: fail" in srdlab("diff", "bad", "good", cwd=tmp_path, status=0)


@pytest.mark.parametrize("old", CHANGES)
def test_each_pair_of_verdicts(old, tmp_path):
    for new, change in zip(CHANGES, CHANGES[old].split(), strict=True):
        paths = [stored(tmp_path / side, *([] if verdict == "absent" else [result("t", verdict)]))
                 for side, verdict in (("old", old), ("new", new))]
        output = srdlab("diff", *paths, status=int(change == "worse"))
        assert "->" not in output if change == "same" else f"{change:8}t: {old} -> {new}" in output


def test_other_requirements_are_a_change_and_another_order_is_not(tmp_path):
    old = stored(tmp_path / "old", result("t", "fail", "A"), result("u", "fail", "A", "B"))
    new = stored(tmp_path / "new", result("t", "fail", "B"), result("u", "fail", "B", "A"))
    output = srdlab("diff", old, new, status=0)
    assert "changed t: fail (A) -> fail (B)\n    | why\n" in output and "1 same" in output


def test_a_new_run_that_was_cut_short_gives_no_verdict(tmp_path):
    old = stored(tmp_path / "old", result("t", "pass"))
    new = stored(tmp_path / "new", cut_short={"cause": "SIGINT", "not_run": 1})
    assert "cut short by SIGINT" in srdlab("diff", old, new, status=2)


def test_the_matrix(tmp_path):
    paths = [stored(tmp_path / "a", result("größe", "pass"), result("t", "pass")),
             stored(tmp_path / "b", result("t", "fail", "A"), result("größe", "unsupported")),
             stored(tmp_path / "c", result("u", "warn"), name="third")]
    output = srdlab("diff", *paths, "--html", tmp_path / "matrix.html", status=0)
    assert output.split("\n\n")[1].splitlines() == ["test   1            2            3",
                                                    "größe  pass         unsupported  absent",
                                                    "t      pass         fail         absent",
                                                    "u      absent       absent       warn"]
    page = (tmp_path / "matrix.html").read_text()
    assert "<th>3. third" in page and 'title="why">fail <small>A<' in page
    assert "t      pass         fail\n" in srdlab("diff", "--matrix", *paths[:2], status=0)


def test_the_page_does_not_overwrite_a_report(tmp_path):
    reports = [stored(tmp_path / name, result("t", "pass")) for name in ("report.json", "b")]
    for page in reports:
        assert "would overwrite" in srdlab("diff", tmp_path, reports[1], "--html", page, status=2)
    srdlab("diff", *reports, status=0)


def test_a_released_report_opens():
    assert "0 removed, 3 same" in srdlab("diff", RELEASED, RELEASED / "report.json", status=0)


def test_text_stays_text(tmp_path):
    text = '"><script>%s\x1b[2J\nforged'
    old = stored(tmp_path / "old")
    new = stored(tmp_path / text, result(text, "fail", text, message=text), name=text,
                 selection={"filters": [text]})
    output = srdlab("diff", old, new, "--html", tmp_path / "page", status=1)
    output += srdlab("diff", old, new, new, status=0)
    page = (tmp_path / "page").read_text()
    assert "<script" not in page and html.escape('"><script>%s\\x1B[2J forged') in page
    assert "\x1b" not in output + page and "\nforged" not in output


@pytest.mark.parametrize("content, message", [
    (None, "No such file"),
    ("<html>", "in line 1 of what should be a report.json"),
    ("[" * 65, "JSON nests at most 64 deep"),
    ('{"format": 2, "run": {}, "tests": []}', "not a report of format 1"),
    ([7], "a test has no name"),
    ([result("t", "maybe")], "the test 't' has no verdict"),
    ([result("t", "pass")] * 2, "the test 't' is listed twice"),
])
def test_a_bad_report_is_named_with_the_cause(content, message, tmp_path):
    if isinstance(content, str):
        (tmp_path / "bad").write_text(content)
    elif content:
        stored(tmp_path / "bad", *content)
    output = srdlab("diff", RELEASED, tmp_path / "bad", status=2)
    assert message in output and str(tmp_path / "bad") in output


@pytest.mark.parametrize("count, status", [(0, 2), (1, 2), (32, 0), (33, 2)])
def test_the_number_of_reports(count, status):
    output = srdlab("diff", *[RELEASED] * count, status=status)
    assert status == 0 or f"from 2 to 32 reports to compare, not {count}" in output
