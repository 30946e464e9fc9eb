"""What a failure looks like, on the terminal and in the files."""
import json
import os
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest

from lab import SRDLAB, altered, report, srdlab

EACH = "for event in list(events):\n if event['event'] == "


@pytest.mark.parametrize("test, code, requirement", [
    ("receive/deliver", EACH + "'received': events.append(event)", "SRD-RCV-3"),
    ("receive/deliver", EACH + "'received': event['data'] = '00'", "SRD-RCV-6"),
    ("receive/deliver", EACH + "'sent': event['data'] += '00'", "SRD-PKT-1"),
    ("rnr/no-retries", EACH + "'completed': event['status'] = 0", "SRD-WR-2"),
    ("traces/stall", EACH + "'completed': events.remove(event)", "SRD-WR-4"),
    ("paths/spray", EACH + "'sent': event['source_port'] = 5", "SRD-PATH-1"),
    ("replay/copy-ipv4/receiver", EACH + "'received': events.remove(event)", "SRD-RCV-4"),
    ("replay/copy-ipv6-lossy/sender", EACH + "'sent': event['source_port'] = 5", "SRD-PATH-4"),
])
def test_a_mistake_fails_with_its_requirement(test, code, requirement, tmp_path):
    output = srdlab("run", "--iut", altered(code), "--filter", test, "--out", tmp_path, status=1)
    (result,) = report(tmp_path)["tests"]
    assert result["verdict"] == "fail" and result["violations"][0]["requirement"] == requirement
    assert f"FAIL {test}  (" in output and f"  {requirement}: " in output
    assert f"BROKEN {requirement}" in (tmp_path / result["transcript"]).read_text()
    assert (tmp_path / result["capture"]).stat().st_size > 24
    assert ElementTree.parse(tmp_path / "junit.xml").find(".//failure").get("type") == requirement


def test_a_broken_should_is_a_warning(tmp_path):
    iut = altered(EACH + "'sent': event['source_port'] = 1 + event['source_port'] % 8")
    assert "WARN" in srdlab("run", "--iut", iut, "--filter", "paths/spray", "--out", tmp_path,
                            status=0)
    assert report(tmp_path)["summary"]["warn"] == 1


def test_a_scenario_reads_each_hosts_successes_and_window(tmp_path):
    (tmp_path / "members.srd").write_text("""hosts r a b
        check r.window = 0
        stream on=a to=r count=3
        expect drained
        mark
        stream on=a to=r count=5
        stream on=b to=r count=7
        stream on=b to=r count=2 dest_qp=r.number+1
        expect drained
        check failed = 2
        check a.succeeded = 5
        check b.succeeded = 7
        check r.succeeded = 0
        check r.window > 0
        check a.window = 0
        """)
    srdlab("run", tmp_path, status=0)
    (tmp_path / "members.srd").write_text("open as grant\ncheck iut.window = grant.window\n")
    srdlab("run", tmp_path, status=0)


def test_an_expectation_gives_line_expected_and_actual(tmp_path):
    path = tmp_path / "mine.srd"
    path.write_text("open\ninject send as p\n\nexpect verdict of=p is=accepted\n")
    output = srdlab("run", path, status=1)
    assert f"({path}:4)" in output
    assert "PSN +0 with verdict accepted" in output and "had verdict rnr" in output


def test_a_scenario_that_tests_nothing_does_not_pass(tmp_path):
    (tmp_path / "idle.srd").write_text("wait 1s\n")
    assert "put nothing to the test" in srdlab("run", tmp_path, status=2)


def test_hostile_text_stays_text_and_the_command_repeats_the_failure(tmp_path):
    path = tmp_path / "it's $(touch planted) <a>&.srd"
    path.write_text("title <b>&amp;\nopen\nexpect reset\n")
    iut = altered("reply['name'] = '</testsuite>]]>\\x1b[2J\\uffff\"'")
    output = srdlab("run", path, "--iut", iut, "--out", tmp_path / "out", status=1)
    assert "\x1b" not in output
    suite = ElementTree.parse(tmp_path / "out/junit.xml").find("testsuite")
    assert "</testsuite>]]>" in suite.get("name") and suite[0].get("name") == path.stem
    again = subprocess.run(report(tmp_path / "out")["tests"][0]["again"], shell=True, cwd=tmp_path,
                           env={"PATH": f"{SRDLAB.parent}:{os.defpath}"}, capture_output=True)
    assert again.returncode == 1 and not (tmp_path / "planted").exists()


def test_an_earlier_report_does_not_outlive_a_run_that_failed_to_start(tmp_path):
    srdlab("run", "--filter", "ud", "--out", tmp_path, status=0)
    srdlab("run", "--iut", "false", "--out", tmp_path, status=2)
    assert not list(tmp_path.iterdir())


def test_merge_keeps_members_that_it_does_not_know(tmp_path):
    srdlab("run", "--filter", "ud/send", "--out", tmp_path, status=0)
    extended = report(tmp_path)
    extended["run"]["operator"] = "me"
    extended["tests"][0]["watts"] = [1.5]
    (tmp_path / "report.json").write_text(json.dumps(extended))
    srdlab("merge", tmp_path, "--out", tmp_path / "merged", status=0)
    assert report(tmp_path / "merged") == extended


def stored(folder, change):
    """A report of one test that passed, with that test changed."""
    srdlab("run", "--filter", "ud/send", "--out", folder, status=0)
    whole = report(folder)
    whole["tests"][0].update(change)
    (folder / "report.json").write_text(json.dumps(whole))
    return folder


@pytest.mark.parametrize("change, status, words", [
    ({"verdict": "fail"}, 1, "1 fail"),
    ({"verdict": "fine"}, 2, "no verdict that srdlab knows"),
    ({"name": ""}, 2, "a test has no name")])
def test_merge_believes_the_tests_over_the_summary(change, status, words, tmp_path):
    assert words in srdlab("merge", stored(tmp_path, change), "--out", tmp_path / "m",
                           status=status)


def test_a_stored_report_cannot_put_control_characters_into_a_page(tmp_path):
    srdlab("merge", stored(tmp_path, {"name": "a\x1bb"}), "--out", tmp_path / "m", status=0)
    assert r"a\x1Bb" in (tmp_path / "m/junit.xml").read_text()


def test_a_must_is_shown_before_an_earlier_should(tmp_path):
    violations = [{"requirement": rule, "level": level, "message": f"the {level}"}
                  for rule, level in [("SRD-PATH-1", "SHOULD"), ("SRD-RCV-3", "MUST")]]
    part = stored(tmp_path, {"verdict": "fail", "violations": violations})
    srdlab("merge", part, "--out", tmp_path / "m", status=1)
    assert 'type="SRD-RCV-3" message="the MUST"' in (tmp_path / "m/junit.xml").read_text()


def test_a_page_lists_a_broken_requirement_of_another_profile(tmp_path):
    violations = [{"requirement": "ROCE-REQ-1", "level": "MUST"}]
    part = stored(tmp_path, {"verdict": "fail", "violations": violations})
    srdlab("merge", part, "--out", tmp_path / "m", status=1)
    assert '<tr id="ROCE-REQ-1">' in (tmp_path / "m/index.html").read_text()


def test_a_merge_that_fails_keeps_the_part_that_it_would_replace(tmp_path):
    srdlab("run", "--filter", "ud/send", "--out", tmp_path / "a", status=0)
    srdlab("run", "--filter", "rnr/storm", "--keep", "--out", tmp_path / "b", status=0)
    before = report(tmp_path / "a")
    (tmp_path / "a/rnr").write_text("in the way of the artifacts")
    srdlab("merge", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "a", status=2)
    assert report(tmp_path / "a") == before


def test_merge_says_that_a_shard_is_missing(tmp_path):
    srdlab("run", "--filter", "ud", "--shard", "1/2", "--out", tmp_path, status=0)
    output = srdlab("merge", tmp_path, "--out", tmp_path / "m", status=0)
    assert f"none of these reports has: {len(report(tmp_path)['selection']['left_out'])}." in output


def test_more_results_than_a_report_holds_are_refused_at_once(tmp_path):
    assert "more than the 100000 results" in srdlab("run", "--seeds", 1000, "--out", tmp_path,
                                                    status=2)


@pytest.mark.parametrize("name", ["two\nlines", "caf\udce9", "-100% it's\x1b"])
def test_the_command_to_repeat_a_test_works_whatever_its_file_is_called(name, tmp_path):
    folder = tmp_path / name
    folder.mkdir()
    (folder / f"{name}.srd").write_text("hosts a b\nstream count=1\nexpect drained\n")
    srdlab("run", folder, "--out", tmp_path / "out", status=0)
    again = report(tmp_path / "out")["tests"][0]["again"]
    assert again.isprintable()
    done = subprocess.run(again.replace("srdlab", str(SRDLAB), 1), shell=True, capture_output=True)
    assert b" 1 pass" in done.stdout, done.stderr
