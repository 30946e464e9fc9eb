"""The kernel's own netem: this machine's if it has one, or else User-Mode Linux's.

These are never skipped. They run once, on the build without sanitizers."""
import json
import os
import random
import re
import signal
import subprocess

import pytest

from lab import (DEVICE_IUT, ENVIRONMENT, PLUGIN, RING, ROOT, SRDLAB, descendants, is_running,
                 report, srdlab, wait_for)

pytestmark = [pytest.mark.once, pytest.mark.slow]
SCENARIOS = {
    "loss": "netem delay 100us loss 15%",
    "bursts": "netem loss gemodel 15% 40%",
    "reordering": "netem delay 30ms reorder 30%",
    "duplication": "netem duplicate 20%",
    "corruption": "netem corrupt 20%",
    "rate": "netem downlink b rate 200kbit limit 1",
    # The kernel counts its own packets too, such as a late ICMP error from the test before.
    "dead-path": "paths 4\nnetem forward path 1 loss 100%\nmark",
    "ipv6": "ip 6\nnetem loss 15%",
    "marks": "extensions ecn\nnetem loss 30% ecn",
    "ipv6-marks": "ip 6\nextensions ecn\nnetem loss 30% ecn",
}


def links():
    return subprocess.run(["ip", "-o", "link"], capture_output=True, check=True).stdout


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("netem")
    for name, lines in SCENARIOS.items():
        (folder / f"{name}.srd").write_text(
            f"hosts a b\n{lines}\nstream count=70 size=100 depth=16\nexpect drained\n"
            "rule SRD-WR-10\ncheck failed = 0\n")
    (folder / "scripted.srd").write_text("open\npost recv\ninject send as p\nexpect verdict of=p\n")
    (folder / "trace.srd").write_text("hosts a b\ntrace bursts.trace\nstream\nexpect drained\n")
    (folder / "topology.srd").write_text("hosts a b\ntopology fat-tree k=2\nstream\n")
    (folder / "causes.srd").write_text("hosts a b\ncheck dropped.loss = 0\n")
    before = links()
    srdlab("run", folder, "--fabric", "netem", "--out", folder / "out", status=0)
    assert links() == before
    return report(folder / "out")


def test_the_device_passes_and_the_report_names_the_kernel(results):
    assert results["summary"]["pass"] == len(SCENARIOS) + 1
    assert results["run"]["fabric"] == "netem" and "Linux" in results["run"]["kernel"]
    print("netem ran on", results["run"]["kernel"])


@pytest.mark.parametrize("name, reason", [("trace", "cannot follow a trace"),
                                          ("topology", "cannot build a topology"),
                                          ("causes", "the causes of drops")])
def test_what_netem_lacks_is_refused_and_not_left_to_the_model(name, reason, results):
    test, = (test for test in results["tests"] if test["name"] == name)
    assert test["verdict"] == "unsupported" and reason in test["reason"]


def test_each_impairment_shows_in_the_counters(results):
    traffic = {test["name"]: test.get("traffic") for test in results["tests"]}
    for name in SCENARIOS:
        assert traffic[name]["netem"]["passed"] >= 70, name
        assert sum(packets > 0 for packets in traffic[name]["paths"]) >= 3, name
    for name in "loss", "bursts", "rate", "dead-path", "ipv6":
        assert traffic[name]["netem"]["dropped"] > 0, name
    assert traffic["dead-path"]["dropped"] == traffic["dead-path"]["paths"][1]
    assert traffic["reordering"]["reordered"] > 0 == traffic["reordering"]["netem"]["dropped"]
    assert traffic["duplication"]["duplicated"] > 0 == traffic["loss"]["duplicated"]
    assert traffic["corruption"]["corrupted"] > 0 == traffic["loss"]["corrupted"]


def test_the_kernels_marks_are_echoed(results):
    checked = {test["name"]: test["checked"] for test in results["tests"]}
    for name in "marks", "ipv6-marks":
        assert checked[name]["SRD-ECN-6"] > 0, name  # It is checked only for a marked packet.


def test_the_guest_passes_on_arguments_output_and_status(tmp_path):
    script = 'printf "%s\\n" "$PWD" "$1" "$WORD"; seq 20000 >&2; exit 7'
    done = subprocess.run([SRDLAB, "guest", "--", "sh", "-c", script, "-", "a 'b\"\n;é"], text=True,
                          cwd=tmp_path, env={**ENVIRONMENT, "WORD": "x y"}, capture_output=True)
    assert (done.returncode, done.stdout) == (7, f"{tmp_path}\na 'b\"\n;é\nx y\n")
    assert done.stderr.split() == [str(number) for number in range(1, 20001)]


def draw_setting(draw):
    """Its numbers have few digits, because tc prints only three of a time."""
    def time():
        return draw.choice([f"{8 * draw.randint(1, 124)}us", f"{draw.randint(10, 999) / 10}ms",
                            "1s"])

    def percents(least, most):
        return " ".join(f"{draw.randint(1, 400) / draw.choice([10, 10, 100, 10**7])}%"
                        for _ in range(draw.randint(least, most)))

    def maybe(text, chance=0.4):
        return text if draw.random() < chance else ""

    loss = draw.choice([percents(1, 2), "gemodel " + percents(1, 4), "state " + percents(1, 5)])
    unit = draw.choice(["kbit", "mbit", "gbit", "kbps", "mbps"])
    cells = maybe(f"{draw.choice([0, 53])} {draw.randint(-5, 5)}", 0.3)
    correlation = maybe(f"{draw.randint(1, 99)}%")
    delay = maybe(f"delay {time()} {maybe(f'{time()} {correlation}')} ", 0.7)
    options = [
        maybe(f"limit {draw.choice([draw.randint(1, 30), '2k', 4000000000])}"),
        delay and delay + maybe(f"reorder {percents(1, 2)} {maybe(f'gap {draw.randint(1, 5)}')}"),
        maybe(f"loss {loss} {maybe('ecn')}"),
        # Without another correlation, tc does not pass this one on to the kernel.
        maybe(f"duplicate {percents(1, 2 if '%' in delay else 1)}"),
        maybe(f"corrupt {percents(1, 2)}"), maybe(f"slot {time()} 2s packets 3", 0.04),
        maybe(f"rate {draw.randint(10, 999)}{unit} {maybe(f'{draw.randint(-20, 60)} {cells}')}")]
    draw.shuffle(options)
    return " ".join(" ".join(options).split()) or "limit 1000"


def test_what_tc_prints_means_what_tc_was_given(tmp_path):
    settings = [draw_setting(random.Random(seed)) for seed in range(150)]
    (tmp_path / "batch").write_text("".join(
        f"qdisc add dev lo root netem {setting}\nqdisc show dev lo\nqdisc delete dev lo root\n"
        for setting in settings))
    printed = srdlab("guest", "--", "tc", "-batch", tmp_path / "batch", status=0,
                     env={"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}).splitlines()
    modelled = []
    for number, (setting, line) in enumerate(zip(settings, printed, strict=True)):
        if "slot" in line or "cellsize" in line:
            assert "does not model" in srdlab("run", "--netem", line, status=2)
            continue
        modelled.append(number)
        # Since Linux 6.6 the kernel draws a seed for a netem that was given none, and tc prints it.
        seed = "".join(re.findall(r" seed \d+", line))
        for name, text in ("given", setting + seed), ("printed", line):
            (tmp_path / f"{name}-{number}.srd").write_text(
                f"hosts a b\nseed 1\nextensions ecn\npaths 1\nnetem {text}\n"
                "stream count=40 size=100\nwait 3s\n")
    srdlab("run", tmp_path, "--plugin", PLUGIN, "--out", tmp_path / "out", status=(0, 1))
    traffic = {test["name"]: test["traffic"] for test in report(tmp_path / "out")["tests"]}
    for number in modelled:
        assert traffic[f"given-{number}"] == traffic[f"printed-{number}"], printed[number]
    assert len({json.dumps(one) for one in traffic.values()}) > 0.8 * len(modelled) > 100


def test_a_missing_guest_is_named():
    assert "user-mode-linux" in srdlab("guest", "--", "true", env={"SRDLAB_UML": "none"}, status=2)
    assert "did not boot" in srdlab("guest", "--", "true", env={"SRDLAB_UML": "false"}, status=2)


def test_a_cable_with_a_vlan():
    """In the guest, since its kernel is sure to have VLANs."""
    far = ("ip link add link far name tagged up type vlan id 7; "
           "ip address add 198.51.100.9/24 dev tagged")
    script = ('for module in llc/llc 802/stp 802/garp 802/mrp 8021q/8021q; do '
              'insmod "/usr/lib/uml/modules/$(uname -r)/kernel/net/$module.ko"; done; exec "$@"')
    assert "1 pass" in srdlab(
        "guest", "--", "sh", "-c", script, "-", ROOT / "conformance/tests/cable.sh",
        "ip link set near up", far, DEVICE_IUT, SRDLAB, "run", "--interface", "near", "--vlan", "7",
        "--iut-address", "198.51.100.9", "--address", "198.51.100.20,198.51.100.21", "--filter",
        "contexts/open", env={"PATH": os.environ["PATH"] + ":/usr/sbin:/sbin"}, status=0)


def test_kill_9_leaves_nothing_behind(tmp_path):
    with subprocess.Popen([SRDLAB, "run", "--fabric", "netem", "--filter", "network"],
                          env={**ENVIRONMENT, "HOME": str(tmp_path), "TMPDIR": str(tmp_path)},
                          stdout=subprocess.PIPE) as run:
        assert b"fabric netem" in run.stdout.readline()
        left = descendants(run.pid)
        run.send_signal(signal.SIGKILL)
    assert left and wait_for(lambda: not any(map(is_running, left)))
    assert list(tmp_path.iterdir()) == []


def test_exec_runs_its_cards_on_the_kernels_netem(tmp_path):
    srdlab("exec", "--fabric", "netem", "--netem", "loss 10%", "--fault",
           "device=0 wr=9 cut device 1 for 50ms", "--counters", tmp_path / "run.json", "--",
           "env", "FI_EFA_TX_SIZE=64", "FI_EFA_RX_SIZE=64", RING, "efa", 2, 100, 40, "check",
           status=0)
    summary = json.loads((tmp_path / "run.json").read_text())
    assert summary["network"]["dropped"] > 0 and summary["faults"][0]["fired"] == 1
    assert summary["devices"][0]["counters"]["retrans_pkts"] > 0
    assert "no --trace and no --topology" in srdlab("exec", "--fabric", "netem", "--topology",
                                                    "fat-tree k=2", "true", status=2)


@pytest.mark.long
def test_four_jobs_with_crowds_fit_into_the_guest(tmp_path):
    hosts = " ".join(f"h{number}" for number in range(16))
    for name in "abcd":
        (tmp_path / f"{name}.srd").write_text(f"hosts {hosts}\nstream\nexpect drained\n")
    output = srdlab("run", tmp_path, "--fabric", "netem", status=(0, 2))
    assert " 0 fail" in output and "killed" not in output
