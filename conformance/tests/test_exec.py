"""'srdlab exec' itself: statuses, faults, what it reports and what it leaves behind."""
import json
import os
import pty
import signal
import subprocess
import time
from pathlib import Path

import pytest

from lab import (BUILD, ENVIRONMENT, SRDLAB, audit, descendants, is_running, process, report,
                 srdlab, wait_for)

STREAM = f'{BUILD}/bin/srd-stream "$SRDLAB_RACK/0" "$SRDLAB_RACK/1" 100'
CONTROL = f'{SRDLAB} control "$SRDLAB_RACK"'


def script(folder, text, *options, status=0):
    output = srdlab("exec", *options, "--counters", folder / "run.json", "--", "sh", "-ec", text,
                    status=status)
    return output, json.loads((folder / "run.json").read_text())


@pytest.mark.parametrize("text, status", [("true", 0), ("exit 7", 7), ("kill -9 $$", 137)])
def test_it_gives_the_commands_status(text, status, tmp_path):
    assert script(tmp_path, text, status=status)[1]["status"] == status


def test_the_command_keeps_its_words_input_and_output():
    command = ["sh", "-c", 'cat; echo "$@"', "-", "--help", "a b"]
    done = subprocess.run([SRDLAB, "exec", "--", *command],
                          input=b"in ", capture_output=True, env=ENVIRONMENT, check=True)
    assert done.stdout == b"in --help a b\n" and b"tx_pkts" in done.stderr


def test_a_run_that_bypassed_the_devices_can_be_made_to_fail(tmp_path):
    assert "bypassed" in script(tmp_path, "true", "--require-traffic", status=1)[0]
    assert "bypassed" not in script(tmp_path, "exit 7", "--require-traffic", status=7)[0]
    _, summary = script(tmp_path, STREAM, "--require-traffic")
    assert [device["counters"]["recv_wrs"] for device in summary["devices"]] == [0, 100]


def test_rules_count_their_wrs_and_one_that_never_fired_is_reported(tmp_path):
    fired = {"hold 1ms": 1, "wr=5..9 hold 1ms": 5, "every=10 hold 1ms": 10, "op=read rnr": 0,
             "wr=91.. every=2 hold 1ms": 5, "device=1 hold 1ms": 0, "size=9000.. hold 1ms": 0}
    output, summary = script(tmp_path, STREAM, *(f"--fault={rule}" for rule in fired))
    assert {fault["rule"]: fault["fired"] for fault in summary["faults"]} == fired
    assert output.count("never fired") == 3 and "'op=read rnr' never fired" in output


def test_a_forced_rnr_is_a_real_one(tmp_path):
    script(tmp_path, STREAM, "--fault", "wr=50 rnr 1s", "--pcap", tmp_path / "run.pcap")
    assert "rejected as rnr" in srdlab("audit", tmp_path / "run.pcap", status=0)


def test_a_script_gives_faults_while_it_runs_and_they_outlast_a_reset(tmp_path):
    _, summary = script(tmp_path, f"""{STREAM}; {CONTROL} fault wr=150 status bad_qp; {STREAM}
                                    {CONTROL}/0 reset; if {STREAM}; then exit 1; fi""")
    assert summary["faults"] == [{"rule": "wr=150 status bad_qp", "fired": 1}]


def test_a_killed_device_keeps_its_counters_and_fails_its_clients(tmp_path):
    output, summary = script(tmp_path, STREAM, "--fault", "wr=90 kill device", status=(1, 2))
    assert [device["alive"] for device in summary["devices"]] == [False, True]
    assert summary["devices"][0]["counters"]["tx_pkts"] > 0 and "dead efa_0" in output


@pytest.mark.parametrize("path", [0, 1])
def test_a_killed_path_drops_packets_and_no_message(path, tmp_path):
    word = ("path", "route")[path]
    _, summary = script(tmp_path, f"{CONTROL} kill {word} {path}; {STREAM}", f"--{word}s", 2)
    assert summary["network"]["dropped"] > 0


@pytest.mark.parametrize("action", ["cut", "down"])
def test_a_host_is_cut_off_for_a_while_or_for_good_and_lives(action, tmp_path):
    _, summary = script(tmp_path, STREAM, "--fault", f"device=0 wr=20 {action} device 1 for 200ms")
    assert summary["network"]["dropped"] > 0
    _, summary = script(tmp_path, STREAM, "--fault", f"device=0 wr=20 {action} device 1",
                        "--timers", "deadline=400ms rto_max=20ms", status=1)
    assert summary["devices"][0]["counters"]["unresponsive_remote_events"] > 0
    assert summary["devices"][1]["alive"]


def test_one_hosts_link_can_be_impaired_alone(tmp_path):
    _, summary = script(tmp_path, f"{CONTROL} netem uplink 2 loss 100%; {STREAM}", "--devices", 3)
    assert summary["network"]["dropped"] == 0
    _, summary = script(tmp_path, f"{CONTROL} netem downlink 1 loss 20%; {STREAM}", "--devices", 3)
    assert summary["network"]["dropped"] > 0


def test_the_devices_can_be_in_a_topology_whose_links_fail(tmp_path):
    _, summary = script(tmp_path, f"{CONTROL} link leaf0 spine1 down; {STREAM}", "--topology",
                        "leaf-spine leaves=2 spines=2")
    assert summary["network"]["dropped"] > 0


def test_a_seed_decides_which_packets_are_lost(tmp_path):
    def dropped(seed):
        # With so long a round trip, a busy machine causes no retransmission.
        return script(tmp_path, f"{CONTROL} netem forward delay 20ms loss 10%; {STREAM}",
                      "--seed", seed, "--paths", 1)[1]["network"]["dropped"]

    counts = [{dropped(seed) for _ in range(3)} for seed in (1, 2)]
    assert len(counts[0]) == len(counts[1]) == 1 and counts[0] != counts[1]


def test_the_trace_and_timers_options_take_effect(tmp_path):
    (tmp_path / "dead.trace").write_text("drop\n")
    _, summary = script(tmp_path, STREAM, "--trace", tmp_path / "dead.trace", "--timers",
                        "deadline=200ms rto_max=10ms", "--pcap", tmp_path / "run.pcap", status=1)
    assert summary["network"]["dropped"] == summary["network"]["packets"] > 0
    assert summary["network"]["dropped_by"] == {"trace": summary["network"]["dropped"]}
    assert audit(tmp_path / "run.pcap")["srd_packets"] == summary["network"]["packets"]


@pytest.mark.parametrize("words, message", [
    ([], "give a command"), (["--", "no-such-program"], "no-such-program"),
    (["--pcap", "/nowhere/x", "true"], "cannot write /nowhere/x"),
    (["--pcap", "/dev/full", "true"], "No space left"),
    (["--fabric", "sim", "true"], "takes live or netem"),
    (["--topology", "ring", "true"], "--topology"), (["--without", "", "true"], "is none of"),
    (["--without", "rdma-read,atomics", "true"], "'atomics' is none of"),
    (["--counters", "/dev/null/x", "true"], "/dev/null"),
    *((["--fault", rule, "true"], message) for rule, message in {
        "": "has to end in", "wr=0 rnr": "count from 1", "wr=9..5 rnr": "no number or range",
        "wr= rnr": "no number or range", "=": "is none of", "device=2 rnr": "from 0 to 1",
        "op=recv rnr": "send, write or read", "every=0 rnr": "above 0", "hold": "a time such as",
        "status success": "a failure's name", "status": "a failure's name",
        "status foo": "a failure's name", "status 256": "a failure's name",
        "cut device 2": "from 0 to 1", "down device for": "a time such as",
        "kill path 8": "from 0 to 7", "rnr 1ms now": "one word too many"}.items()),
    (["--fault=rnr"] * 65 + ["true"], "at most 64")])
def test_bad_input_is_named_and_leaves_nothing(words, message, tmp_path):
    assert message in srdlab("exec", *words, status=2, env={"TMPDIR": str(tmp_path)})
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("stop_signal", [signal.SIGTERM, signal.SIGKILL])
def test_its_processes_end_with_it(stop_signal, tmp_path):
    with subprocess.Popen([SRDLAB, "exec", "sleep", "600"],
                          env={**ENVIRONMENT, "TMPDIR": str(tmp_path)}) as run:
        left = wait_for(lambda: descendants(run.pid, including="sleep"))
        run.send_signal(stop_signal)
    assert len(left) == 2 and wait_for(lambda: not any(map(is_running, left)))
    assert stop_signal == signal.SIGKILL or (run.returncode, list(tmp_path.iterdir())) == (143, [])


@pytest.mark.parametrize("key, wrapper, status", [
    (b"\x03", [], 130), (b"\x03", ["timeout", "600"], 130), (b"\x1c", [], 131), (None, [], 129)],
    ids=["Ctrl-C", "Ctrl-C, to another process group", "quit", "hangup"])
def test_the_terminal_ends_the_command(key, wrapper, status, tmp_path):
    terminal, inner = pty.openpty()
    words = ["setsid", "--ctty", "prlimit", "--core=0", "env", "--default-signal", SRDLAB, "exec"]
    with subprocess.Popen([*words, *wrapper, "sleep", "30"], stdin=inner,
                          env={**ENVIRONMENT, "TMPDIR": str(tmp_path)}) as run:
        os.close(inner)
        assert wait_for(lambda: descendants(run.pid, including="sleep"))
        os.write(terminal, key) if key else os.close(terminal)
    assert (run.returncode, list(tmp_path.iterdir())) == (status, [])


def test_a_reader_that_leaves_early_costs_neither_status_nor_counters(tmp_path):
    with subprocess.Popen([SRDLAB, "exec", "--counters", tmp_path / "c", "cat"], env=ENVIRONMENT,
                          stdin=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        run.stderr.close()
    assert run.returncode == json.loads((tmp_path / "c").read_text())["status"] == 0


def test_the_commands_programs_end_when_the_devices_die():
    line = 'exec "$0" exec -- sh -c "exec >/dev/null 2>&1; (sleep 30; true); true" 2> >(head -1)'
    with subprocess.Popen(["bash", "-c", line, SRDLAB], env=ENVIRONMENT, text=True,
                          stdout=subprocess.PIPE) as run:
        everyone = wait_for(lambda: descendants(run.pid, including="sleep"))
        names = {Path(f"/proc/{pid}/comm").read_text(): pid for pid in everyone}
        os.kill(names["srd-device\n"], signal.SIGKILL)
        assert "has died" in run.stdout.read()
    assert run.returncode == 2 and not is_running(names["sleep\n"])


@pytest.mark.parametrize("words", [[SRDLAB, "devices", "rack"],
                                   [BUILD / "bin/srd-device", "--socket", "rack/0", "--address",
                                    f"127.0.0.73:{10000 + os.getpid() % 20000}"]])
def test_devices_outlive_a_hangup_under_nohup(words, tmp_path):
    (tmp_path / "rack").mkdir()
    with subprocess.Popen(["nohup", *words], cwd=tmp_path, env=ENVIRONMENT) as run:
        try:
            assert wait_for((tmp_path / "rack/0").exists)
            run.send_signal(signal.SIGHUP)
            for _ in range(3):
                srdlab("control", tmp_path / "rack/0", "counters", status=0)
        finally:
            run.terminate()


@pytest.mark.slow
def test_no_wr_fails_when_everything_is_stopped_for_longer_than_the_deadline(tmp_path):
    words = ["exec", "--timers", "deadline=400ms rto_max=20ms", "--netem", "delay 5ms", "--", "sh",
             "-c", STREAM.replace("100", "3000")]
    with subprocess.Popen([SRDLAB, *words], env=ENVIRONMENT) as run:
        everyone = wait_for(lambda: descendants(run.pid, including="srd-stream"))
        time.sleep(0.1)
        for number, pause in (signal.SIGSTOP, 1), (signal.SIGCONT, 0):
            for pid in everyone:
                os.kill(pid, number)
            time.sleep(pause)
    assert run.returncode == 0


def test_it_ends_after_its_command_though_the_devices_hang(tmp_path):
    with subprocess.Popen([SRDLAB, "exec", "cat"], stdin=subprocess.PIPE,
                          env={**ENVIRONMENT, "TMPDIR": str(tmp_path)}) as run:
        left = wait_for(lambda: descendants(run.pid, including="cat"))
        os.kill(next(pid for pid in left if process(pid)[0] != "cat"), signal.SIGSTOP)
    assert not any(map(is_running, left)) and list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["relative", "a b:c", "x" * 100])
def test_any_temporary_folder_will_do(name, tmp_path):
    (tmp_path / name).mkdir()
    output = srdlab("exec", "--", "sh", "-ec", f"cd /; ibv_devinfo; {CONTROL} heal; {STREAM}",
                    status=0, env={"TMPDIR": name}, cwd=tmp_path)
    assert "efa_1" in output and list((tmp_path / name).iterdir()) == []


@pytest.mark.once
@pytest.mark.slow
def test_the_verbs_adapter_passes_what_needs_no_control_of_the_network(tmp_path):
    adapter = BUILD / "bin/srd-verbs-iut"
    words = [SRDLAB, "run", "--iut", adapter, "--peer", f"SRDLAB_DEVICE=1 {adapter}"]
    srdlab("exec", "--require-traffic", "--", *words, "--fabric", "own", "--out", tmp_path,
           status=0)
    assert {test["name"].split("/")[0] for test in report(tmp_path)["tests"]
            if test["verdict"] == "pass"} == {"delivery", "late", "plain", "recovery"}
    assert "only --fabric own" in srdlab("exec", "--", *words, "--fabric", "live", status=2)
    assert "failed" in srdlab("exec", "--fault", "every=100 status reset", "--", *words, "--fabric",
                              "own", "--filter", "plain/burst", status=1)


def test_the_fabric_own_is_only_for_an_iut_that_says_where_it_is():
    assert "only --profile service" in srdlab("run", "--fabric", "own", status=2)
    assert "no EFA device" in srdlab("run", "--fabric", "own", "--iut", "srd-verbs-iut", status=2)


@pytest.mark.parametrize("change, is_revived", [
    ("netem delay 10us", False), ("netem forward delay 10us", False), ("heal", True),
    ("netem route 0 delay 10us", True), ("netem uplink 0 delay 10us", False)])
def test_a_killed_route_stays_dead_unless_it_is_named(change, is_revived, tmp_path):
    script(tmp_path, f"{CONTROL} kill route 0; {CONTROL} {change}; {STREAM}", "--routes", 1,
           "--timers", "deadline=200ms rto_max=10ms", status=0 if is_revived else 1)


def test_a_mistyped_command_costs_no_earlier_output(tmp_path):
    for name in "run.pcap", "run.json":
        (tmp_path / name).write_text("earlier")
    srdlab("exec", "--pcap", "run.pcap", "--counters", "run.json", "./typo", cwd=tmp_path, status=2)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"] * 2


@pytest.mark.parametrize("options, is_warned", [
    ([], False), (["--netem", "loss 1%"], True), (["--fault", "rnr"], True)])
def test_an_impaired_run_that_sends_nothing_is_warned_of(options, is_warned):
    output = srdlab("exec", *options, "ibv_devinfo", status=0)
    assert ("warning: the command bypassed the devices" in output) == is_warned


@pytest.mark.parametrize("words, hint", [(" counters", "/0\n"), ("/0 heal", "is not a folder")])
def test_control_says_where_a_command_goes(words, hint, tmp_path):
    assert hint in script(tmp_path, CONTROL + words, status=2)[0]


@pytest.mark.parametrize("words, is_warned", [
    (["--seed", "1", "--seed=2"], True), (["--fault", "rnr", "--fault", "rnr"], False),
    (["--seed", "1", "--", "true", "--seed", "2"], False)])
def test_a_repeated_option_is_warned_of(words, is_warned):
    assert ("only its last value counts" in srdlab("exec", *words, "true", status=0)) == is_warned
