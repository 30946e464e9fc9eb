"""The emulated device as its commands and its example show it. Its client library has tests of its
own, in conformance/device/tests."""
import contextlib
import json
import os
import pathlib
import re
import signal
import stat
import subprocess
import tempfile

import pytest

from lab import BUILD, ENVIRONMENT, ROOT, SRDLAB, descendants, is_running, srdlab, wait_for

DEVICE = BUILD / "bin/srd-device"
STREAM = BUILD / "bin/srd-stream"
FAULTY_STREAM = BUILD / "bin/faulty-stream"
CONTAINED = BUILD / "bin/contained"
TIMEOUT_SECONDS = 60
# These are so long that no peer times out on a busy machine.
TIMERS = "deadline=30s idle=60s"
LOSSY = "loss 5% delay 200us reorder 25%"


@pytest.fixture
def folder():
    """Shorter than tmp_path, since a socket's path has to be."""
    with tempfile.TemporaryDirectory() as parent:
        yield pathlib.Path(parent) / "cluster"


@contextlib.contextmanager
def started(*command):
    with subprocess.Popen(list(map(str, command)), env=ENVIRONMENT, text=True,
                          stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def devices(folder, *options, prefix=()):
    with started(*prefix, SRDLAB, "devices", folder, "--timers", TIMERS, *options) as cluster:
        for number in 0, 1:
            line = cluster.stdout.readline()
            assert re.fullmatch(rf"{folder}/{number} 127\.[\d.]+(:\d+)?\n", line)
        yield cluster
        if cluster.poll() is None:
            cluster.send_signal(signal.SIGINT)
            assert cluster.wait(TIMEOUT_SECONDS) == 0


def run(*command, status=0, **env):
    done = subprocess.run(list(map(str, command)), env={**ENVIRONMENT, **env}, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=TIMEOUT_SECONDS)
    assert done.returncode == status, done.stdout
    return done.stdout


def stream(folder, count, *prefix):
    """Returns the bytes, and how many messages were overtaken."""
    output = run(*prefix, STREAM, folder / "0", folder / "1", count)
    found = re.fullmatch(rf"{count} messages, (\d+) bytes, (\d+) overtaken: all intact, once\n",
                         output)
    assert found, output
    return int(found[1]), int(found[2])


def control(*words):
    return {name: int(value) for name, value in
            map(str.split, srdlab("control", *words, status=0).splitlines())}


def test_checked_messages_survive_loss_and_reordering_on_two_cores(folder):
    two_cores = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))]
    with devices(folder, "--netem", LOSSY, prefix=two_cores):
        size, overtaken = stream(folder, 5000, *two_cores)
        sender, receiver = (control(folder / name, "counters") for name in "01")
        network = control(folder, "counts")
    assert overtaken > 0 and network["reordered"] > 0
    assert network["dropped"] > 100 and sender["retrans_pkts"] > 100
    assert sender["send_wrs"] == receiver["recv_wrs"] == 5000
    assert sender["send_bytes"] == receiver["recv_bytes"] == size


def test_the_check_of_the_example_can_fail(folder):
    with devices(folder):
        for fault, finding in [("lose", "was lost"), ("duplicate", "came twice"),
                               ("change", "was changed"), ("shorten", "has another size"),
                               ("renumber", "was never sent")]:
            assert finding in run(FAULTY_STREAM, folder / "0", folder / "1", 200, status=1,
                                  FAULT=fault)


def test_counters_have_the_names_of_the_spec_and_a_reset_clears_them(folder):
    table = (ROOT / "spec/work-requests.md").read_text().split("| Counter |")[1].split("\n\n")[0]
    with devices(folder):
        stream(folder, 100)
        counters = json.loads(srdlab("control", "--json", folder / "1", "counters",
                                     status=0))["counters"]
        assert set(counters) == set(re.findall(r"`(\w+)`", table))
        assert counters["recv_wrs"] == 100
        for _ in range(2):
            control(folder / "0", "reset")
        assert control(folder / "0", "counters")["send_wrs"] == 0
        stream(folder, 100)
        assert control(folder / "1", "counters")["recv_wrs"] == 200


def test_impairments_change_under_a_stream_and_a_reset_ends_it(folder):
    def sender(name):
        return control(folder / "0", "counters")[name]

    with devices(folder), started(STREAM, folder / "0", folder / "1", 10 ** 8) as flow:
        assert wait_for(lambda: sender("send_wrs") > 0)
        assert control(folder, "counts")["dropped"] == 0
        control(folder, "netem", "loss", "100%")
        assert wait_for(lambda: control(folder, "counts")["dropped"] > 0)
        stalled = sender("send_wrs")
        control(folder, "heal")
        assert wait_for(lambda: sender("send_wrs") > stalled + 1000)
        control(folder / "0", "reset")
        assert flow.wait(TIMEOUT_SECONDS) == 2


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGKILL])
def test_devices_end_with_their_command_and_can_start_again(folder, stop_signal):
    with devices(folder) as cluster:
        assert descendants(cluster.pid) == []
        control(folder / "0", "reset")
        cluster.send_signal(stop_signal)
        status = cluster.wait(TIMEOUT_SECONDS)
        assert status == (0 if stop_signal == signal.SIGINT else -stop_signal)
    assert folder.exists() == (stop_signal == signal.SIGKILL)
    with devices(folder):
        stream(folder, 10)


def test_sockets_are_private_and_only_dead_ones_are_replaced(folder):
    with devices(folder) as cluster:
        for path in folder, *folder.iterdir():
            assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
        assert "in use" in srdlab("devices", folder, status=2)
        assert "in use" in run(DEVICE, "--address=127.0.0.1", "--socket", folder / "0", status=2)
        stream(folder, 10)
        cluster.send_signal(signal.SIGSTOP)
        left = [*descendants(cluster.pid), cluster.pid]
        for pid in left:
            os.kill(pid, signal.SIGKILL)
        assert wait_for(lambda: not any(map(is_running, left)))
    assert (folder / "0").is_socket()
    with devices(folder):
        stream(folder, 10)


def test_it_needs_no_namespace_and_no_ptrace(folder):
    assert "not permitted" in run(CONTAINED, "unshare", "--user", "true", status=1, LC_ALL="C")
    with devices(folder, prefix=[CONTAINED]):
        stream(folder, 500, CONTAINED)


def test_it_needs_no_dev_shm(folder):
    without = ["unshare", "--map-root-user", "--mount", "sh", "-c",
               'mount -t tmpfs -o ro,size=4k none /dev/shm && exec "$@"', "-"]
    if subprocess.run([*without, "true"], capture_output=True).returncode != 0:
        pytest.skip("NOT TESTED: a device without /dev/shm, since there are no user namespaces")
    script = """"$1" devices "$3" --timers "$4" >"$3.list" & cluster=$!
                until [ -s "$3.list" ]; do kill -0 $cluster || exit; sleep 0.01; done
                "$2" "$3/0" "$3/1" 500; status=$?; kill $cluster; wait $cluster && exit $status"""
    assert "all intact" in run(*without, "sh", "-c", script, "-", SRDLAB, STREAM, folder, TIMERS)


@pytest.mark.parametrize("options, message", [
    ([], "--socket"),
    (["--socket="], "No such file"),
    (["--socket", "x" * 200], "too long"),
    (["--client=99"], "descriptor of a connection"),
    (["--client=0", "--mtu=-1"], "takes a number"),
    (["--client=0", "--idle=5"], "takes a time"),
    (["--socket=@unused", "--paths=1"], "paths is not between"),
])
def test_the_device_names_a_bad_option(options, message):
    assert message in run(DEVICE, "--address=127.0.0.1", *options, status=2)


def test_the_example_names_a_missing_device(folder):
    assert "no device listens there" in run(STREAM, folder, folder, 1, status=2)


@pytest.mark.parametrize("words, message", [
    (["devices", "x", "--devices", "0"], "--devices takes a number from 1"),
    (["devices", "x", "--netem", "loss lots"], "percentage"),
    (["devices", "x", "--timers", "idle=1ms"], "--timers"),
    (["control", "none", "counters"], "no device listens there"),
    (["control", "none", "heal"], "or 'exec' answers")])
def test_srdlab_names_bad_input(words, message):
    assert message in srdlab(*words, status=2)
