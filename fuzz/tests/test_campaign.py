"""./dev fuzz under real AFL++: every target briefly, and what becomes of findings and kills."""
import json
import os
import pathlib
import re
import shlex
import signal
import subprocess
import sys

import pytest

ROOT = pathlib.Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "conformance/tests"), str(ROOT / "conformance/suite/faults")]

import builder  # noqa: E402
from lab import BUILD, altered, descendants, is_running, srdlab, wait_for  # noqa: E402

CAMPAIGN = [sys.executable, ROOT / "fuzz/campaign", "--plain", BUILD, "--no-cmplog", "--seed", "1"]

pytestmark = pytest.mark.slow


def campaign(*words, status, cwd=None):
    done = subprocess.run([*CAMPAIGN, *words], capture_output=True, text=True, cwd=cwd)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_every_target_runs_and_is_stable(tmp_path):
    output = campaign("--time", "2s", "--no-minimise", "--out", tmp_path, status=0)
    print(output)
    runs = [json.loads(path.read_text()) for path in tmp_path.glob("*/runs.jsonl")]
    left_out = list(BUILD.glob("fuzz/left-out/*"))
    assert len(runs) + len(left_out) == len(list((ROOT / "fuzz/targets").glob("*.c")))
    assert all(run["runs"] > 0 and run["edges"] > 100 and run["stability"] > 97 for run in runs)
    if left_out:
        pytest.skip(f"NOT RUN: the target {left_out[0].name}: {left_out[0].read_text()}")


def test_with_a_newer_wireshark_a_campaign_says_so_and_goes_on(tmp_path):
    (tmp_path / "wireshark.pc").write_text("Name: Wireshark\nDescription:\nVersion: 4.6.0\n")
    build = tmp_path / "build"
    subprocess.run(["cmake", "-G", "Ninja", "-S", ROOT, "-B", build], check=True,
                   env={**os.environ, "PKG_CONFIG_PATH": str(tmp_path)}, capture_output=True)
    (build / "bin").mkdir(exist_ok=True)
    (build / "bin/fuzz-reorder").symlink_to(BUILD.resolve() / "bin/fuzz-reorder")
    output = campaign("--replay", build, "dissector", "reorder", status=0)
    assert re.search(r"dissector +NOT RUN: .*this is 4\.6\.0\nreorder: \d+ inputs pass", output)
    assert "no target is left" in campaign("--replay", build, "dissector", status=2)


def test_a_killed_campaign_leaves_no_process_and_loses_no_input(tmp_path):
    def found():
        return list(tmp_path.glob("netem/work/*/default/queue/*src*"))

    with subprocess.Popen([*CAMPAIGN, "--time", "1h", "--jobs", "1", "--out", tmp_path,
                           "netem"]) as first:
        has_found = wait_for(found)
        left = descendants(first.pid, including="afl-fuzz")
        first.send_signal(signal.SIGKILL)
    assert has_found and left and wait_for(lambda: not any(map(is_running, left)))
    inputs = {path.read_bytes() for path in found()}
    campaign("--time", "1s", "--no-minimise", "--out", tmp_path, "netem", status=0)
    corpus = tmp_path / "netem/corpus"
    assert inputs <= {path.read_bytes() for path in corpus.iterdir()} and not found()
    (corpus / "needless").write_bytes(min(inputs) + bytes(5000))
    campaign("--time", "1s", "--out", tmp_path, "netem", status=0)
    assert not (corpus / "needless").exists()


def first_discoveries(out, seed, count=3):
    """AFL++ names an input after its parent, its mutation, and the run and time that found it."""
    def found():
        return sorted(re.sub(r"time:\d+", "", path.name)
                      for path in out.glob("netem/work/*/default/queue/*src*"))

    with subprocess.Popen([*CAMPAIGN, "--seed", seed, "--time", "1h", "--jobs", "1", "--out", out,
                           "netem"]) as process:
        has_enough = wait_for(lambda: len(found()) >= count)
        process.kill()
    assert has_enough
    return found()[:count]


def test_a_seed_repeats_a_campaign(tmp_path):
    first = first_discoveries(tmp_path / "first", "7")
    assert first_discoveries(tmp_path / "again", "7") == first
    assert first_discoveries(tmp_path / "other", "8") != first


def test_a_plugins_bug_is_shrunk_to_a_scenario_and_is_new_only_once(tmp_path):
    fault, = (entry for entry in builder.load(ROOT / "conformance/suite/faults/faults.toml")
              if entry.name == "lost-rejection")
    plain = builder.Builder(BUILD / "bin/srdlab", tmp_path / "builder")
    plugin = plain.build(fault.name, fault.sources())
    sources = [plugin.parent / name if name in fault.sources() else path
               for name, path in builder.SOURCES.items()]
    build = "$CC $CFLAGS -shared -o my.so " + shlex.join(
        map(str, [*plain.flags, *sources, *plain.libraries]))
    words = ["--plugin", "my.so", "--time", "1s", "--no-minimise", "--out", "out", "peer"]
    assert f"NEW {fault.breaks}" in campaign("--build", build, *words, status=1, cwd=tmp_path)
    finding = next(tmp_path.glob(f"out/peer/findings/{fault.breaks}*"))
    assert len((finding / "input").read_text().splitlines()) < 10
    assert fault.breaks in srdlab("run", finding / "finding.srd", "--plugin", plugin, status=1)
    srdlab("run", finding / "finding.srd", status=0)
    assert fault.breaks in srdlab("audit", finding / "finding.pcap", status=1)
    ignoring = [word for path in tmp_path.glob("out/peer/findings/*")
                for word in ("--ignore", path.name[:-5])]
    for consequence in "SRD-ACK-2", "SRD-PKT-1", "SRD-RCV-4", "SRD-RCV-5":
        ignoring += ["--ignore", consequence]
    assert f"known {fault.breaks}" in campaign(*words, *ignoring, status=0, cwd=tmp_path)
    assert "no guidance" in campaign("--plugin", plugin, status=2)


def test_a_command_that_stalls_after_healing_is_a_finding(tmp_path):
    (tmp_path / "input").write_text("hosts a b\nnetem loss 100%\npost send\nwait 1ms\n")
    deaf = altered("if op == 'packet': events.clear(); reply.pop('next')")
    for adapter, is_found in (str(BUILD / "bin/srd-ref-iut"), False), (deaf, True):
        done = subprocess.run([BUILD / "bin/fuzz-network", tmp_path / "input"], text=True,
                              env={**os.environ, "SRDLAB_FUZZ_IUT": adapter}, capture_output=True)
        assert bool(re.search("^FINDING SRD-", done.stderr, re.MULTILINE)) == is_found, done.stderr


@pytest.mark.parametrize("words, message", [
    (["--time", "10"], "no time such as 10s"), (["--jobs", "0"], "no number above 0"),
    (["--seed", "1000000000"], "no number from 0 to 999999999"),
    (["nonsense"], "is not one of: peer"), (["--iut", "x", "codec"], "of: peer, network"),
    (["--plugin", "none.so"], "none.so"), (["--iut", "false", "peer"], "exited with status 1")])
def test_bad_input_is_named(words, message, tmp_path):
    assert message in campaign(*words, "--out", tmp_path, status=2)


def test_the_planted_bugs_still_fit_the_reference():
    assert all([bug.sources() for bug in builder.load(ROOT / "fuzz/planted.toml")])
