"""Scenarios, traces and options as people write them."""
import re
import subprocess

import pytest

from lab import PLUGIN, report, srdlab

SCENARIO = '''# Größe
hosts a b
netem forward path 1 delay 200us 50us loss 5% rate 100mbit
trace reverse t.trace
post recv on=b
post send data="Mixed Case" as m
expect received on=b data="Mixed Case" within=1s
stream count=20 op=write every=10us
expect drained
'''
TRACE = "# Größe\n3 pass\ndrop\n2 delay 1.5ms duplicate 20us\n"


def upper_case(text):
    return re.sub(r'"[^"]*"|t\.trace|(\w+)', lambda word: word[1].upper() if word[1] else word[0],
                  text)


FILE_FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "latin-1": lambda text: text.encode("latin-1"),
    "tabs": lambda text: re.sub(r" (?!Case)", "\t ", text).encode(),
    "no-break spaces": lambda text: re.sub(r" (?!Case)", "\xa0", text).encode(),
    "blank lines": lambda text: text.replace("\n", "  \n\n \t\n").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "upper case": lambda text: upper_case(text).encode(),
}


def capture_of(folder, save):
    folder.mkdir()
    (folder / "s.srd").write_bytes(save(SCENARIO))
    (folder / "t.trace").write_bytes(save(TRACE))
    srdlab("run", folder / "s.srd", "--plugin", PLUGIN, "--out", folder, "--keep", status=0)
    return (folder / "s.pcap").read_bytes()


@pytest.mark.parametrize("form", FILE_FORMS)
def test_how_a_file_was_saved_changes_nothing(form, tmp_path):
    assert capture_of(tmp_path / "a", FILE_FORMS[form]) == capture_of(tmp_path / "b", str.encode)


@pytest.mark.parametrize("scenario, trace, message", [
    (b"open\r\n\r\nexpcet grant\r\n", b"", "s.srd:3: 'expcet' is not a statement"),
    (b"\x7fELF\x02\x01\x00\x00\x00", b"", "s.srd:1: not a text file"),
    (b"hosts a b\ntrace t", b"pass\ndelay 5", "t:2: '5' is not a time"),
    (b"hosts a b\ntrace t", b"delay 1,5ms", "t:1: '1,5ms' is not a time"),
    (b"hosts a b\ntrace t", b"0 drop", "t:1: a line is a count"),
    (b"hosts a b\ntrace t", b"drop corrupt", "t:1: nothing else can happen"),
    (b"hosts a b\ntrace t", b"# empty", "t:1: the trace has no packets"),
    (b"\ninject send", b"", "s.srd:2: this needs a context"),
    (b"open as c\ninject send path=c.window*256", b"", "s.srd:2: path is at most 255"),
    (b"create qp as q\ndestroy q\npost send qp=q", b"", "s.srd:3: that QP is in error, or"),
])
def test_a_bad_file_gets_file_line_and_cause(scenario, trace, message, tmp_path):
    (tmp_path / "s.srd").write_bytes(scenario)
    (tmp_path / "t").write_bytes(trace)
    assert message in srdlab("run", tmp_path / "s.srd", status=2)


@pytest.mark.parametrize("arguments, message", [
    ([], "Usage"),
    (["walk"], "no command 'walk'"),
    (["run", "--frobnicate"], "--frobnicate"),
    (["run", "gone.srd"], "gone.srd: No such file"),
    (["run", "--filter", "nothing*"], "no test matches"),
    (["run", "--seed", "-1"], "--seed: '-1'"),
    (["run", "--shard", "0/2"], "--shard takes"),
    (["run", "--netem", "loss lots"], "--netem: 'lots'"),
    (["run", "--netem", "loss 1%", "--filter", "ud"], "need a test with 'hosts'"),
    (["run", "--profile", "both"], "--profile takes"),
    (["run", "--out", "/dev/null/x"], "cannot write in the folder"),
    (["replay"], "name a file"),
    (["replay", __file__], "not a pcap or pcapng file"),
])
def test_bad_usage(arguments, message, tmp_path):
    assert message in srdlab(*arguments, cwd=tmp_path, status=2)


def test_the_result_says_that_a_full_queue_dropped_the_packets(tmp_path):
    (tmp_path / "s.srd").write_text("hosts a b\npaths 1\nnetem delay 20ms limit 50\n"
                                    "stream count=1000 size=100 depth=1000\nexpect drained\n")
    text = srdlab("run", tmp_path / "s.srd", "--plugin", PLUGIN, "--out", tmp_path, status=0)
    drops = report(tmp_path)["tests"][0]["traffic"]["drops"]
    assert {drop["cause"] for drop in drops} == {"queue_full"}
    assert f"A full queue dropped {sum(drop['packets'] for drop in drops)} packets" in text
    assert "queue_full at " in (tmp_path / "index.html").read_text()


TC_OPTIONS = {
    "limit": ["10k", "1.5kb", "1mbit", "0x10", "1e3", "1g", "7b"],
    "latency": ["1e3us", "1ms 1.5msec 25%", "0x10ms", "+1s"], "delay": ["1ms", "0 0 0"],
    "loss": ["1e-3", "random 1 2", "gemodel 1 2 3 4", "state 1 2 3 4 5"], "drop": ["1"],
    "reorder": ["5 3"], "corrupt": ["1 2"], "duplicate": ["1% 2%"], "gap": ["0", "0x0"],
    "distribution": ["normal", "pareto", "paretonormal", "experimental"],
    "rate": ["1e6", "1gbit -14", "1gbit -14 53 -5", "1kibps 0 0 5"],
    "slot": ["1ms 2ms packets 3 bytes 4", "distribution normal 1ms 1ms"],
}


def test_what_tc_takes_is_taken_or_refused_as_not_modelled(tmp_path):
    """A kernel without netem will do, since tc parses a line before the kernel sees it."""
    if subprocess.run(["unshare", "--map-root-user", "--net", "true"]).returncode != 0:
        pytest.skip("NOT TESTED: tc needs a network namespace, and this machine allows none")
    lines = [f"{name} {value}" for name, values in TC_OPTIONS.items() for value in values]
    lines += [f"{name[:length]} {values[0]}" for name, values in TC_OPTIONS.items()
              for length in (1, 2, 3)]
    script = 'PATH=$PATH:/usr/sbin:/sbin; tc qdisc add dev lo root netem $0'
    taken = 0
    for line in (f"delay 2ms 1ms {line}" for line in lines):
        tc = subprocess.run(["unshare", "--map-root-user", "--net", "sh", "-c", script, line],
                            capture_output=True, text=True)
        if tc.returncode != 0 and "qdisc kind is unknown" not in tc.stderr:
            continue
        taken += 1
        (tmp_path / "s.srd").write_text(f"hosts a b\nnetem {line}\nwait 1us\n")
        output = srdlab("run", tmp_path / "s.srd", "--plugin", PLUGIN, status=(0, 2))
        assert "put nothing to the test" in output or "does not model" in output, line
    assert taken > len(lines) / 2
