"""Long runs: their progress, and the reports of those that are partial or cut short."""
import contextlib
import os
import pty
import shutil
import signal
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest

from lab import (ENVIRONMENT, PLUGIN, SRDLAB, altered, descendants, files, filters, is_running,
                 report, srdlab, wait_for)

PASSES = "rule SRD-ACK-2\ncheck 1 = 1\n"
FAILS = "rule SRD-ACK-2\ncheck 1 = 2\n"


def scenarios(folder, **texts):
    (folder / "tests").mkdir()
    for name, text in texts.items():
        (folder / f"tests/{name}.srd").write_text(text)
    return folder / "tests"


def junit_errors(folder):
    suite = ElementTree.parse(folder / "junit.xml").find("testsuite")
    errors = [error.get("message") for error in suite.iter("error")]
    assert (int(suite.get("errors")), int(suite.get("tests"))) == (len(errors), len(suite))
    return errors


@contextlib.contextmanager
def stuck_at(test, marker, *arguments, **options):
    """A run whose IUT has stopped answering in that test, and will never time out."""
    iut = altered(f"if op == 'configure' and request['name'].endswith({test!r}):\n"
                  f"    open({str(marker)!r}, 'w').close(); time.sleep(3600)")
    with subprocess.Popen([SRDLAB, *map(str, arguments), "--iut", iut, "--iut-timeout", "3600s"],
                          env=ENVIRONMENT, stdout=subprocess.PIPE, text=True,
                          start_new_session=True, **options) as run:
        try:
            assert wait_for(marker.exists)
            yield run
        finally:
            run.kill()


def interrupt(run, number, send=os.kill):
    """Gives the rest of its output."""
    processes = descendants(run.pid)
    send(run.pid, number)
    assert run.wait(timeout=120) == -number
    assert processes and wait_for(lambda: not any(map(is_running, processes)))
    return run.stdout.read()


@pytest.mark.parametrize("number, send, jobs", [
    (signal.SIGINT, os.killpg, 1), (signal.SIGINT, os.killpg, 2),
    (signal.SIGTERM, os.kill, 1), (signal.SIGTERM, os.kill, 2)])
def test_a_signal_leaves_the_report_so_far(number, send, jobs, tmp_path):
    tests = scenarios(tmp_path, a=PASSES, b=FAILS, stuck=PASSES, z=PASSES)
    out = tmp_path / "out"
    with stuck_at("stuck", tmp_path / "marker", "run", tests, "--exclude", "z", "--jobs", jobs,
                  "--out", out) as run:
        assert run.stdout.readline().startswith("FAIL b")
        output = interrupt(run, number, send)
    sentence = f"The run was cut short by {number.name}, after 2 of 3 tests."
    assert sentence in output and sentence in (out / "index.html").read_text()
    assert junit_errors(out) == [sentence]
    assert report(out)["cut_short"] == {"cause": number.name, "not_run": 1}
    assert report(out)["selection"] == {"left_out": ["z"]}
    assert [test["verdict"] for test in report(out)["tests"]] == ["pass", "fail"]


def test_an_interrupted_exploration_has_no_verdict_even_when_merged(tmp_path):
    with stuck_at("explore-3", tmp_path / "marker", "explore", "--seed", 2, "--seeds", 5,
                  "--out", tmp_path / "1") as run:
        assert "gets no verdict: 1 pass" in interrupt(run, signal.SIGTERM)
    assert report(tmp_path / "1")["cut_short"] == {"cause": "SIGTERM", "not_run": 4}
    other = shutil.copytree(tmp_path / "1", tmp_path / "other")
    output = srdlab("merge", tmp_path / "1", other, "--out", tmp_path / "2", status=2)
    assert "cut short by SIGTERM, after 2 of 10 tests" in output
    assert len(junit_errors(tmp_path / "1")) == len(junit_errors(tmp_path / "2")) == 1


def test_the_report_is_saved_when_nobody_reads_the_output(tmp_path):
    with stuck_at("stuck", tmp_path / "marker", "run", scenarios(tmp_path, stuck=PASSES),
                  "--out", tmp_path) as run:
        run.stdout.close()
        run.terminate()
        assert run.wait(timeout=120) == -signal.SIGTERM
    assert report(tmp_path)["cut_short"]["not_run"] == 1


def test_an_ignored_signal_stays_ignored(tmp_path):
    with stuck_at("stuck", tmp_path / "marker", "run", scenarios(tmp_path, stuck=PASSES),
                  preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN)) as run:
        run.send_signal(signal.SIGINT)
        run.send_signal(signal.SIGTERM)
        assert "cut short by SIGTERM" in run.stdout.read()


@pytest.mark.slow
def test_an_exploration_that_gives_up_does_not_exit_with_0(tmp_path):
    # Some seeds fit into this time, and the others are unsupported.
    output = srdlab("explore", "--plugin", PLUGIN, "--max-virtual-time", "300us", "--seeds", 2000,
                    "--out", tmp_path, status=2)
    summary = report(tmp_path)["summary"]
    assert summary["pass"] > 0 and summary["fail"] == summary["error"] == 0
    assert "too many seeds did not pass" in output and len(junit_errors(tmp_path)) == 1
    assert report(tmp_path)["cut_short"] == {"cause": "problems", "not_run": 1000 - summary["pass"]}


def test_tests_with_the_longest_names_keep_their_own_files(tmp_path):
    names = [start + letter * ((length - len(start) - 1) // len(letter.encode())) + end
             for length in (229, 230, 251) for letter in "aé€" for start in ("", "x")
             for end in "12"]
    tests = scenarios(tmp_path, **dict.fromkeys(names, FAILS))
    srdlab("run", tests, "--out", tmp_path / "out", status=1)
    transcripts = {test["name"]: test["transcript"] for test in report(tmp_path / "out")["tests"]}
    assert len(set(transcripts.values())) == len(set(names))
    for name, transcript in transcripts.items():
        assert name in (tmp_path / "out" / transcript).read_text()
        assert (transcript == f"{name}.txt") == (len(name.encode()) <= 229)


def test_fail_fast_is_cut_short_only_if_tests_remain(tmp_path):
    run = "run", scenarios(tmp_path, a=FAILS, b=PASSES), "--fail-fast", "--out", tmp_path
    srdlab(*run, status=1)
    assert report(tmp_path)["cut_short"] == {"cause": "fail-fast", "not_run": 1}
    assert junit_errors(tmp_path) == []
    srdlab(*run, "--exclude", "b", status=1)
    assert "cut_short" not in report(tmp_path)


@pytest.mark.parametrize("command", [["run", "--filter", "ud/send"], ["explore", "--seed", "2"]])
def test_progress_is_shown_only_on_a_terminal(command, tmp_path):
    ours, theirs = pty.openpty()
    subprocess.run([SRDLAB, *command, "--seeds", "2"], env=ENVIRONMENT, cwd=tmp_path, check=True,
                   stdout=subprocess.DEVNULL, stderr=theirs)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while block := terminal.read(4096):
            shown += block
    lines = [line for line in shown.decode().split("\r\033[K") if line]
    assert lines == [f"{done} of 2, 0 failed" for done in range(3)] and shown.endswith(b"[K")
    assert "\r" not in srdlab(*command, "--seeds", 2, cwd=tmp_path, status=0)


def test_the_report_shows_the_network_and_what_was_left_out(tmp_path):
    run = "run", *filters(["ud", "traces/stall"]), "--exclude", "ud/s*", "--netem", "delay 7us"
    for jobs in 1, 2:
        srdlab(*run, "--seeds", 2, "--jobs", jobs, "--out", tmp_path / str(jobs), status=0)
    assert files(tmp_path / "1") == files(tmp_path / "2")
    selection = report(tmp_path / "1")["selection"]
    assert selection["filters"] == ["traces/stall", "ud"]
    assert {"contexts/open", "ud/send", "ud/receive"} <= set(selection["left_out"])
    assert not {"traces/stall", "plain/burst"} & set(selection["left_out"])
    page = (tmp_path / "1/index.html").read_text()
    assert "netem delay 7us" in page and "only traces/stall ud, excluding ud/s*" in page
    assert f"Tests left out: {len(selection['left_out'])}<" in page and "<li>ud/send\n" in page


def test_a_merged_report_lacks_only_what_no_part_ran(tmp_path):
    run = "run", scenarios(tmp_path, a=PASSES, b=PASSES, c=PASSES), "--seeds", 2
    srdlab(*run, "--filter", "a", "--out", tmp_path / "a", status=0)
    srdlab(*run, "--filter", "b", "--out", tmp_path / "b", status=0)
    srdlab(*run, "--shard", "3/3", "--out", tmp_path / "c", status=0)
    srdlab("merge", "a", "b", "--out", "ab", cwd=tmp_path, status=0)
    assert report(tmp_path / "ab")["selection"] == {"filters": ["a", "b"], "left_out": ["c"]}
    srdlab("merge", "ab", "c", "--out", "abc", cwd=tmp_path, status=0)
    assert "selection" not in report(tmp_path / "abc")


def test_a_worker_that_is_killed_costs_only_its_own_tests(tmp_path):
    # The adapter's parent is its reaper, whose parent is the worker.
    kills = ("if request.get('data') == 'dead': os.kill(int(open(f'/proc/{os.getppid()}/stat')"
             ".read().rsplit(')')[-1].split()[1]), 9)")
    scenarios(tmp_path, a='post send data=0xdead\n', b=PASSES, c=PASSES, d=PASSES)
    srdlab("run", tmp_path / "tests", "--iut", altered(kills), "-j2", "--out", tmp_path, status=2)
    tests = report(tmp_path)["tests"]
    assert [test["verdict"] for test in tests] == ["error", "pass", "error", "pass"]
    assert "signal 9" in tests[0]["reason"] and "fewer --jobs" in tests[0]["reason"]
