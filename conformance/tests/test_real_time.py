"""Runs in real time: the live fabric, a cable, and how the runner handles stalls."""
import os
import signal
import subprocess

import pytest

from lab import (CAPTURES, DEVICE_IUT, ENVIRONMENT, PLUGIN, ROOT, SRDLAB, altered, audit, filters,
                 descendants, is_running, report, srdlab, wait_for)

SAMPLE = ["contexts/open", "contexts/receiver-restarts", "contexts/to-itself",
          "rnr/counted-retries", "reliability/lost-rejection", "rdma/duplicate-write",
          "network/everything", "network/sender-restarts", "traces/burst-loss",
          "ecn/every-codepoint", "ecn/marking-network"]


def test_the_device_passes_on_the_live_fabric(tmp_path):
    srdlab("run", "--fabric", "live", *filters(SAMPLE), "--keep", "--out", tmp_path, status=0)
    result = report(tmp_path)
    assert result["summary"]["pass"] == len(SAMPLE)
    assert (result["run"]["name"], result["run"]["fabric"]) == ("srd-device", "live")
    assert os.uname().release in result["run"]["kernel"]
    # Source ports are kept, so the receiver's own view shows the spraying. How many ports a short
    # run gets to use depends on its speed; SRD-PATH-2 asks for 4.
    seen = audit(tmp_path / "network/everything.pcap")
    assert seen["contexts"][0]["ports"] >= 4 and seen["totals"]["lost"] > 0


def test_a_capture_replays_in_both_roles(tmp_path):
    srdlab("replay", CAPTURES / "rdma.pcap", "--fabric", "live", "--out", tmp_path, status=0)
    receiver, sender = report(tmp_path)["tests"]
    assert receiver["checked"]["SRD-RDMA-7"] > 0 and sender["checked"]["SRD-WR-2"] == 14


@pytest.mark.parametrize("options, message", [
    (["--fabric", "live", "--plugin", PLUGIN], "clock is stepped"),
    (["--iut", DEVICE_IUT], "choose --fabric live"),
    (["--fabric", "cloud"], "takes sim, live, netem or own"),
    (["--slack", "5ms"], "is for runs in real time"),
    (["--vlan", "7"], "need --interface"),
    (["--interface", "eth9", "--iut", DEVICE_IUT], "needs --iut-address"),
    (["--interface", "none9", "--iut", DEVICE_IUT, "--iut-address", "192.0.2.1", "--address",
      "192.0.2.2,192.0.2.3"], "no interface 'none9'")])
def test_no_fabric_stands_in_for_another(options, message):
    assert message in srdlab("run", "--filter", "contexts/open", *options, status=2)


def run_altered(tmp_path, code, status, *options):
    """`tries` counts the times that the test has been started."""
    code = "tries = globals().get('tries', -1) + (op == 'configure')\n" + code
    output = srdlab("run", "--fabric", "live", "--filter", "receive/sizes", "--out", tmp_path,
                    "--iut", altered(code, DEVICE_IUT), *options, status=status)
    return report(tmp_path)["tests"][0], output


LOSE = "reply.pop('events', None)"
STALL = "os.kill(RUNNER, signal.SIGSTOP); time.sleep(0.2); os.kill(RUNNER, signal.SIGCONT)"
# The shell has become the proxy, whose parent is the reaper, whose parent is the runner.
FIND_RUNNER = ("import os, signal; RUNNER = int(open(f'/proc/{os.getppid()}/stat').read()"
               ".rsplit(')')[-1].split()[1])\n")


@pytest.mark.slow
def test_a_failure_that_timing_could_explain_must_recur(tmp_path):
    test, _ = run_altered(tmp_path, LOSE, 1, "--slack", "40ms")
    assert test["verdict"] == "fail" and len(test["setbacks"]) >= 2


def test_a_failure_that_does_not_recur_is_still_reported(tmp_path):
    test, output = run_altered(tmp_path, f"if tries == 1: {LOSE}", 0, "--slack", "40ms")
    assert test["setbacks"][0]["verdict"] == "fail" and "Passed only when repeated: 1" in output


def test_the_runners_own_stall_is_not_blamed_on_the_iut(tmp_path):
    code = FIND_RUNNER + f"if events and tries < 3: {STALL}; {LOSE}"
    test, _ = run_altered(tmp_path, code, 0)
    assert [setback["disturbance"][:18] for setback in test["setbacks"]] == [
        "the runner stalled"] * 2
    assert test["verdict"] == "pass"


def test_timers_that_are_too_short_give_a_warning_and_no_violation(tmp_path):
    code = ("if op == 'configure': reply['timers'].update(rto_max=10**6, latency=0)\n" + LOSE)
    test, output = run_altered(tmp_path, code, 2)
    assert "warning: the IUT's rto_max (1 ms)" in output
    assert test["verdict"] == "error" and test["violations"] == []


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_nothing_is_left_behind(ending):
    with subprocess.Popen([SRDLAB, "run", "--fabric", "live", "--filter", "network"],
                          env=ENVIRONMENT, stdout=subprocess.DEVNULL) as run:
        left = wait_for(lambda: descendants(run.pid, including="srd-device"))
        run.send_signal(ending)
    assert left and wait_for(lambda: not any(map(is_running, left)))


def over_a_cable(iut_side, *options, status=0, our_side="ip link set near up"):
    """The IUT's adapter runs in a namespace at the far end of a veth pair."""
    if subprocess.run(["unshare", "--map-root-user", "--net", "true"]).returncode != 0:
        pytest.skip("NOT TESTED: this machine allows no network namespace for a veth pair")
    done = subprocess.run(
        ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--fork", "--kill-child",
         ROOT / "conformance/tests/cable.sh", our_side, iut_side, DEVICE_IUT, SRDLAB, "run",
         "--interface", "near", *map(str, options)],
        env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=300)
    assert done.returncode == status, done.stdout
    return done.stdout


V4 = ["--iut-address", "198.51.100.9", "--address", "198.51.100.20,198.51.100.21"]
FAR_V4 = "ip address add 198.51.100.9/24 dev far"


def test_a_cable_with_arp(tmp_path):
    over_a_cable(FAR_V4, *V4, *filters(["contexts/foreign-ack", "contexts/to-itself",
                                        "packets/ipv6", "network/everything", "receive/sizes",
                                        "network/incast"]),
                 "--out", tmp_path)
    assert {test["name"]: test.get("reason") for test in report(tmp_path)["tests"]} == {
        "contexts/foreign-ack": None, "network/everything": None,
        "receive/sizes": "it needs an MTU of 9000, and near has 1500",
        "contexts/to-itself": "what a host sends to itself does not show on its link",
        "packets/ipv6": "it needs another IP version than --iut-address",
        "network/incast": "it needs more than 2 of --address"}


def test_a_cable_with_neighbour_discovery():
    assert "2 pass" in over_a_cable(
        "ip address add 2001:db8:7::9/64 dev far nodad", "--iut-address", "2001:db8:7::9",
        "--address", "2001:db8:7::20,2001:db8:7::21", *filters(["contexts/open", "packets/ipv6"]))


@pytest.mark.parametrize("far, options, message", [
    (FAR_V4 + "; ip link set far down", [], "near has no carrier"),
    (FAR_V4, ["--vlan", "7"], "nobody on near answers"),
    (FAR_V4, ["--iut-mac", "02:00:00:00:00:77"], "no packet comes back")])
def test_a_bad_link_is_named_before_any_test(far, options, message):
    assert message in over_a_cable(far, *V4, *options, "--filter", "contexts/open", status=2)
