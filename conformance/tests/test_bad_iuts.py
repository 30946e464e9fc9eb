"""An IUT that misbehaves gets a message that says how, does not pass, and leaves no process."""
import os
import signal
import subprocess

import pytest

from lab import BUILD, SRDLAB, altered, is_running, report, srdlab, wait_for

QUICK = "--iut-timeout", "3s"


@pytest.mark.parametrize("command, expected", [
    ("no-such-adapter", ["was not found", "no-such-adapter"]),
    ("true", ["exited with status 0"]),
    ("echo cannot load >&2; exit 3", ["exited with status 3", "| cannot load"]),
    ("kill -SEGV $$", ["signal 11"]),
    ("exec >&-; sleep 60", ["closed its standard output"]),
    ("sleep 60", ["gave no reply within 3 s"]),
    ("printf '{'; sleep 60", ["did not end the line"]),
    ("yes noise >&2", ["gave no reply", "| noise"]),
    ("yes", ["wrote 'y'", "not JSON"]),
    ("""echo '{"next": NaN}'""", ["not JSON (invalid token near 'NaN', at column 12)"]),
    ("cat /dev/zero", ["flooded"]),
    (r"printf '\033[2J\377\n'", [r"wrote '\x1B[2J\xFF'"]),
    ("cat", ['"name" is missing']),
    ("echo '[]'", ["not a JSON object"]),
    (altered("reply['protocol'] = 2"), ["adapter protocol 2"]),
    (altered("reply['clock'] = 'wall'"), ["choose --fabric live or netem"]),
])
@pytest.mark.slow
def test_before_hello_there_is_no_verdict(command, expected):
    output = srdlab("run", "--iut", command, *QUICK, status=2)
    assert all(words in output for words in expected), output


@pytest.mark.parametrize("code, expected", [
    ("if op == 'packet': sys.exit('last words')", ["'packet'", "status 1", "| last words"]),
    ("if op == 'reset': os.abort()", ["on 'reset'", "signal 6"]),
    ("if op == 'send': time.sleep(60)", ["on 'send'", "gave no reply"]),
    ("if op == 'send': print('debug: sending')", ["debug: sending", "standard error"]),
    ("if op == 'send': events *= 70000", ["flooded"]),
    ("if op == 'send': events[0]['data'] = 'xyz'", ['"data" is not', "hexadecimal"]),
    ("if op == 'send': events[0]['source_port'] = 70000", ["from port 70000"]),
    ("if op == 'configure': del reply['number']", ['"number" is missing']),
    ("if op == 'advance': reply['now'] += 10**12", ['"now" that is not between']),
    ("if op == 'advance': reply.update(now=request['now'], events=[])", ["without an event"]),
])
@pytest.mark.slow
def test_after_hello_it_fails(code, expected, tmp_path):
    output = srdlab("run", "--iut", altered(code), "--filter", "contexts/first-message", *QUICK,
                    "--out", tmp_path, status=1)
    assert all(words in output for words in expected), output
    assert report(tmp_path)["tests"][0]["violations"][0]["requirement"] == "SRD-IUT-1"


def test_a_refused_request_is_an_error_and_not_a_failure():
    iut = altered("if op == 'configure': reply['error'] = 'no licence'")
    assert "refused: no licence" in srdlab("run", "--iut", iut, "--filter", "ud", status=2)


def test_a_crash_fails_only_its_own_test(tmp_path):
    srdlab("run", "--iut", altered("if op == 'send': os.abort()"), "--filter", "ud",
           "--out", tmp_path, status=1)
    assert {test["name"] for test in report(tmp_path)["tests"]
            if test["verdict"] != "pass"} == {"ud/send"}


@pytest.mark.parametrize("how, expected", [
    ("crash", "signal 6"), ("exit", "status 0"), ("hang", "no reply"), ("flood", "flooded")])
@pytest.mark.slow
def test_a_plugin_cannot_crash_or_hang_the_run(how, expected, tmp_path):
    output = srdlab("run", "--plugin", BUILD / "lib/misbehaving.so", "--filter", "contexts/open",
                    *QUICK, "--out", tmp_path, env={"MISBEHAVING": how}, status=1)
    assert expected in output and "on 'packet'" in output
    assert how == "flood" or f"about to {how}" in output
    assert (tmp_path / "contexts/open.pcap").exists()


@pytest.mark.slow
def test_a_run_gives_up_on_an_iut_that_keeps_hanging(tmp_path):
    output = srdlab("run", "--plugin", BUILD / "lib/misbehaving.so", "--filter", "packets",
                    "--iut-timeout", "1s", "--out", tmp_path, env={"MISBEHAVING": "hang"}, status=1)
    assert "remaining tests were not run" in output
    assert output.count("gave no reply") == 3


def test_a_file_that_is_not_a_plugin_is_refused():
    assert "cannot load the plugin" in srdlab("run", "--plugin", __file__, status=2)
    assert "srdlab: cannot load the plugin none.so: No such file" in \
        srdlab("run", "--plugin", "none.so", status=2)


@pytest.mark.parametrize("ending", [None, signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_no_process_is_left_behind(ending, tmp_path):
    pids = tmp_path / "pids"
    command = ("trap '' TERM INT HUP; setsid sleep 300 & "
               f"echo $$ $! >{pids}.new; mv {pids}.new {pids}; sleep 300")
    with subprocess.Popen([SRDLAB, "run", "--iut", command, *([] if ending else QUICK)]) as run:
        assert wait_for(pids.exists)
        if ending:
            os.kill(run.pid, ending)
    started = pids.read_text().split()
    if ending:
        wait_for(lambda: not any(map(is_running, started)))
    assert len(started) == 2 and not any(map(is_running, started))


def test_a_failed_command_is_not_waited_for_while_its_child_holds_the_output():
    output = srdlab("run", "--iut", "sleep 900 & exit 3", "--iut-timeout", "900s", status=2)
    assert "exited with status 3" in output
