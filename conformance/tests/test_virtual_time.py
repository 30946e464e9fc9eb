"""Adapters of many shapes in virtual time, what is refused, and the fallback for a sandbox."""
import shlex
import subprocess

import pytest

from lab import ENVIRONMENT, SRDLAB, naive, report, srdlab

pytestmark = pytest.mark.slow

TEST = "--filter", "delivery/light-loss"
PRELOAD = {"SRDLAB_VIRTUAL_TIME": "preload"}
AT_CONFIGURE = 'reply["number"] = 0'
WAIT = 'select.select([sys.stdin, *([stack.socket] if stack else [])], [], [], 0.005)'
THREAD = AT_CONFIGURE, AT_CONFIGURE + "; import threading; t = threading.Thread(" \
    "target=select.select, args=([], [], [], 0.001)); t.start(); t.join()"
IO_URING = "import ctypes; ring = ctypes.CDLL(None).syscall(425, 1, bytes(120))"


@pytest.mark.parametrize("wait", [
    "select.select([sys.stdin], [], [], 0)",  # it spins
    "__import__('time').sleep(0.001) or select.select([sys.stdin], [], [], 0)",
    "[sys.stdin], 0, 0",  # it blocks on its input, and works only when it is asked something
])
def test_every_shape_of_main_loop_gets_on(wait, tmp_path):
    iut = naive(tmp_path, adapter=(WAIT, wait))
    assert "under the supervisor" in srdlab("run", "--iut", iut, *TEST, status=0)


@pytest.mark.parametrize("code", [
    "import threading; t = threading.Timer(0.001, int); t.start(); t.join(5); "
    "assert not t.is_alive()",
    "import os; assert sorted(os.listdir('/sys/class/net')) == sorted("
    "name for _, name in __import__('socket').if_nameindex())",
    "reply['number'] = 0.0; reply['unknown'] = chr(0)"],
    ids=["a timed wait for a thread", "sysfs", "unusual JSON"])
def test_an_adapter_may_do_this_within_a_request(code, tmp_path):
    iut = naive(tmp_path, adapter=(AT_CONFIGURE, f"{AT_CONFIGURE}; {code}"))
    assert "1 pass" in srdlab("run", "--iut", iut, *TEST, status=0)


def test_the_command_may_be_a_pipeline(tmp_path):
    iut = f"{naive(tmp_path)} | tee -a {tmp_path}/log"
    assert "1 pass" in srdlab("run", "--iut", iut, *TEST, status=0)
    assert '"received"' in (tmp_path / "log").read_text()


@pytest.mark.parametrize("host", ["", "no-shim", "preload"])
def test_a_stack_that_sends_its_clock_repeats_alone_and_among_other_tests(host, tmp_path):
    iut = naive(tmp_path, naive=("HEADER.pack(ACK, number), source",
                                 "HEADER.pack(ACK, number) + repr(time.time()).encode(), source"))
    fingerprints = []
    for others in [], ["--filter", "delivery/clean"]:
        srdlab("run", "--iut", iut, *TEST, *others, "--out", tmp_path / "out", status=0,
               env={"SRDLAB_VIRTUAL_TIME": host})
        fingerprints.append(report(tmp_path / "out")["tests"][-1]["fingerprint"])
    assert fingerprints[0] == fingerprints[1]


def test_io_uring_is_named_if_the_program_cannot_do_without(tmp_path):
    optional = naive(tmp_path / "a", adapter=(AT_CONFIGURE, f"{AT_CONFIGURE}; {IO_URING}"))
    assert "1 pass" in srdlab("run", "--iut", optional, *TEST, status=0)
    needed = naive(tmp_path / "b",
                   adapter=(AT_CONFIGURE, f"{AT_CONFIGURE}; {IO_URING}; assert ring >= 0"))
    output = srdlab("run", "--iut", needed, *TEST, status=2)
    assert "asked for io_uring" in output and "--fabric live" in output


def test_a_crash_and_a_hang_are_told_apart(tmp_path):
    for name, code, message in [("a", "import os; os.abort()", "signal 6"),
                                ("b", "import os; os.read(os.pipe()[0], 1)", "gave no reply")]:
        iut = naive(tmp_path / name, adapter=(AT_CONFIGURE, code))
        assert message in srdlab("check", "--iut", iut, "--iut-timeout", "2s", status=2)


def test_a_sandbox_without_namespaces_gets_the_preload_library_and_is_told(tmp_path):
    forbid = "for kind in net user; do echo 0 > /proc/sys/user/max_${kind}_namespaces; done; "
    run = shlex.join([str(SRDLAB), "run", "--iut", naive(tmp_path), *TEST])
    done = subprocess.run(["unshare", "--map-root-user", "sh", "-c", forbid + run],
                          env=ENVIRONMENT, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "preload library and not the supervisor: cannot create namespaces" in done.stdout


def test_threads_run_under_the_supervisor_and_are_refused_by_the_preload_library(tmp_path):
    words = "run", "--iut", naive(tmp_path, adapter=THREAD), *TEST
    assert "1 pass" in srdlab(*words, status=0)
    output = srdlab(*words, status=2, env=PRELOAD)
    assert "a second thread" in output and "--fabric live" in output
    assert "1 pass" in srdlab(*words, "--fabric", "live", status=0, env=PRELOAD)


def test_the_preload_library_lets_no_raw_socket_out(tmp_path):
    raw = "import socket; socket.socket(type=socket.SOCK_RAW, proto=253)"
    iut = naive(tmp_path, adapter=(AT_CONFIGURE, raw))
    assert "a raw socket" in srdlab("check", "--iut", iut, status=2, env=PRELOAD)


def test_the_preloaded_sockets_take_vectors_and_refuse_a_port_in_use(tmp_path):
    iut = naive(tmp_path, naive=("self.socket.sendto(waiting.packet, self.peer)", """import os
        other = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            other.bind(self.socket.getsockname())
        except OSError:
            self.socket.connect(self.peer)
            os.writev(self.socket.fileno(), [waiting.packet[:2], waiting.packet[2:]])
        other.close()"""))
    assert "1 pass" in srdlab("run", "--iut", iut, *TEST, status=0, env=PRELOAD)


@pytest.mark.parametrize("read", ["os.read(0, 7)", "stream(7)"])
def test_a_preloaded_adapter_may_read_a_request_in_pieces(read, tmp_path):
    iut = naive(tmp_path, adapter=("if not (line := sys.stdin.readline()):", f"""import ctypes, os
        libc, room, line = ctypes.CDLL(None), ctypes.create_string_buffer(8), b""
        stdin = ctypes.c_void_p.in_dll(libc, "stdin")
        stream = lambda size: room.value if libc.fgets(room, size + 1, stdin) else b""
        while not line.endswith(b"\\n") and (piece := {read}):
            line += piece
        if not line:"""))
    assert "1 pass" in srdlab("run", "--iut", iut, *TEST, status=0, env=PRELOAD)


def test_what_a_preloaded_adapter_draws_at_its_start_follows_the_seed(tmp_path):
    log = tmp_path / "log"
    iut = naive(tmp_path, adapter=("MS = ", "import os; "
                                   f"print(os.urandom(8).hex(), file=open('{log}', 'w')); MS = "))
    drawn = [srdlab("run", "--iut", iut, *TEST, "--seed", seed, status=0, env=PRELOAD)
             and log.read_text() for seed in (1, 2, 1)]
    assert drawn[0] == drawn[2] != drawn[1]


def test_an_adapter_that_cannot_start_again_is_not_accused(tmp_path):
    once = f"mkdir {tmp_path}/1 || mkdir {tmp_path}/2 || exit 3; {naive(tmp_path)}"
    output = srdlab("run", "--iut", once, *TEST, status=2)
    assert "exited with status 3" in output and "SRD-IUT-1" not in output


def test_another_choice_is_refused(tmp_path):
    assert "takes 'preload' or 'no-shim'" in srdlab("check", "--iut", naive(tmp_path), status=2,
                                                    env={"SRDLAB_VIRTUAL_TIME": "ptrace"})
