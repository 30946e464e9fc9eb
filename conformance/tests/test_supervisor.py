"""The supervisor on its own: programs get the results that the real kernel gives them."""
import concurrent.futures
import os
import pathlib
import shlex
import shutil
import subprocess
import sys
import tempfile

import pytest

from lab import BUILD, ENVIRONMENT

HERE = pathlib.Path(__file__).parent
WAITS = BUILD / "bin/waits"
WAYS = subprocess.run([WAITS], capture_output=True, text=True).stdout.split()
HOSTS = {"ipv4": ("192.0.2.1", "192.0.2.2"), "ipv6": ("2001:db8::1", "2001:db8::2")}
SHIM = "lib/srdlab/libsrdlab-shim.so"
NOBODY = 65534


def supervise(command, seed=1, own="192.0.2.1", status=0, build=BUILD, **options):
    address = f"[{own}]:1" if ":" in own else f"{own}:1"
    done = subprocess.run([build / "bin/supervise", str(seed), address, command], env=ENVIRONMENT,
                          capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def python(code):
    return shlex.join([sys.executable, "-S", "-c", code])


@pytest.mark.parametrize("program", ["waits", "waits-static"])
def test_every_way_to_wait_takes_its_time_exactly(program):
    seconds = {way: 1 if way.startswith("spinning") else 1000 for way in WAYS}
    taken = {way: int(supervise(f"{BUILD}/bin/{program} {way} {seconds[way]}")) for way in WAYS}
    assert len(WAYS) > 30 and taken == {way: 1000 * seconds[way] for way in WAYS}


@pytest.mark.once
def test_the_real_kernel_gives_those_calls_the_same_results():
    def run(way):
        return subprocess.run([WAITS, way, "1"], capture_output=True, text=True, timeout=60).stdout

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        outputs = dict(zip(WAYS, pool.map(run, WAYS)))
    assert {way: output for way, output in outputs.items() if not output.strip().isdigit()} == {}


@pytest.mark.parametrize("version", HOSTS)
@pytest.mark.parametrize("seed", range(int(os.environ.get("SRDLAB_SOCKET_SEEDS", 4))))
def test_sockets_behave_as_on_a_real_network(seed, version):
    own, peer = HOSTS[version]
    walk = [sys.executable, "-S", str(HERE / "socket_walk.py"), str(seed), own, peer]
    real = subprocess.run(["unshare", "--net", "--map-root-user", sys.executable,
                           HERE / "reflector.py", own, *walk],
                          capture_output=True, text=True, timeout=120)
    assert real.returncode == 0 and real.stdout.count("receive (") > 2, real.stderr
    assert supervise(shlex.join(walk), seed, own).splitlines() == real.stdout.splitlines()


CHANCES = """
import os, socket, threading, time
order = []
def count(name):
    for _ in range(20):
        order.append(name)
        time.sleep(os.urandom(1)[0] / 1000)
threads = [threading.Thread(target=count, args=[name]) for name in "abc"]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
bound, sending = socket.socket(type=socket.SOCK_DGRAM), socket.socket(type=socket.SOCK_DGRAM)
bound.bind(("", 0))
sending.sendto(b"", ("192.0.2.2", 9))
print("".join(order), os.getrandom(8).hex(), open("/dev/urandom", "rb").read(8).hex(), hash("x"),
      os.getpid(), bound.getsockname()[1], sending.getsockname()[1], time.time())
print(id(order))
"""


def test_a_seed_decides_all_that_is_left_to_chance():
    first, again, other = (supervise(python(CHANCES), seed).split() for seed in (1, 1, 2))
    assert first == again
    assert [a == b for a, b in zip(first[:-1], other)] == [False] * 8


def test_an_ordinary_user_needs_no_privilege():
    raw = python("import socket; s = socket.socket(type=socket.SOCK_RAW, proto=253); "
                 "s.sendto(b'hi', ('192.0.2.2', 0)); print(s.recv(99)[20:])")
    with tempfile.TemporaryDirectory() as folder:
        copy = pathlib.Path(folder)
        for name in "bin/supervise", "bin/waits", "lib/srdlab/srdlab-vdso.so", SHIM:
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(BUILD / name, copy / name)
        copy.chmod(0o755)
        user = dict(user=NOBODY, group=NOBODY, extra_groups=[]) if os.geteuid() == 0 else {}
        output = supervise(f"bin/waits child 1000; {raw}", build=copy, cwd=copy, **user)
    assert output.split() == ["1000000", "b'hi'"]


def test_tcp_to_another_host_is_named_and_goes_nowhere():
    connect = python("import socket; socket.socket().connect(('192.0.2.2', 80))")
    assert "uses TCP to 192.0.2.2" in supervise(connect, status=125)
