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
