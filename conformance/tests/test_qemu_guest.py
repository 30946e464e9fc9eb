"""qemu-guest's contract. One test boots a kernel; in the others a script stands in for QEMU."""
import os
import pathlib
import platform
import shutil
import signal
import struct
import subprocess
import tempfile

import pytest

from lab import BUILD, ENVIRONMENT, is_running, wait_for

pytestmark = [pytest.mark.once,
              pytest.mark.skipif(platform.machine() != "x86_64", reason="the guest needs x86-64")]

LAUNCHER = BUILD / "libexec/srdlab/qemu-guest"
KERNEL = os.environ.get("SRDLAB_KERNEL")
NOBODY = 65534
AWKWARD = b"a, 'b' \"c\" $(d) `e` \\ *\n\x1b\x81\xff\n"
IN_THE_GUEST = r"""
echo "$(id -u) $(ls /sys/class/net) $(grep -c -e '^veth ' -e '^dummy ' /proc/modules)"
until [ -e "$1/go" ]; do sleep 1; done
printf '%s\0' "$PWD" "$NOTE" "$@" >"$1/seen"
touch refused 2>/dev/null
cp bytes "$TMPDIR/copy" && cat "$TMPDIR/copy" && cat bytes >/dev/stderr
sleep infinity &
exit 7
"""


@pytest.fixture
def folder():
    """Unlike tmp_path, another user can reach it."""
    with tempfile.TemporaryDirectory() as name:
        yield pathlib.Path(name)


def ordinary_user():
    """Popen's options for a user who is not root, unless only root can read the kernel."""
    nobody = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    if os.getuid() == 0 and subprocess.run(["test", "-r", KERNEL], **nobody).returncode == 0:
        return nobody
    return {}


@pytest.mark.slow
@pytest.mark.skipif(not KERNEL, reason="NO GUEST WAS BOOTED: run 'unpack-kernel DIR', and set "
                                       "SRDLAB_KERNEL=DIR")
def test_a_command_runs_in_the_guest_as_it_would_here(folder):
    user = ordinary_user()
    owner = user.get("user", os.getuid())
    out, scratch = folder / os.fsdecode(AWKWARD), folder / "scratch, too"
    for path in folder, out, scratch:
        path.mkdir(exist_ok=True)
        os.chown(path, owner, -1)
    for name in "qemu-guest", "qemu-init":
        shutil.copy(LAUNCHER.with_name(name), folder)
    data = bytes(range(256)) * 1024
    (folder / "bytes").write_bytes(data)
    module = max(pathlib.Path(KERNEL).glob("**/kernel/drivers/net/dummy.ko*"))
    arguments = [bytes(out), b"", AWKWARD, b"--write"]
    with subprocess.Popen(
            ["./qemu-guest", "--module", "veth", "--module-file", module, "--write", out.name,
             "--seconds", "300", "--", "sh", "-c", IN_THE_GUEST, "-", *arguments],
            env={**ENVIRONMENT, "TMPDIR": scratch, "NOTE": AWKWARD}, cwd=folder, bufsize=0,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, **user) as guest:
        # The command goes on only after its first lines have come.
        first = guest.stdout.readline() + guest.stdout.readline()
        (out / "go").touch()
        output, errors = guest.communicate()
    assert (guest.returncode, first) == (7, b"0 dummy0\nlo 2\n"), errors[:1000]
    assert output == data and errors == data
    assert (out / "seen").read_bytes().split(b"\0")[:-1] == [bytes(folder), AWKWARD, *arguments]
    assert (out / "seen").stat().st_uid == owner
    assert not (folder / "refused").exists() and not list(scratch.iterdir())


def start(folder, emulator, *options):
    """Starts the launcher with an empty kernel, and with that script in place of QEMU."""
    for name in "boot", "lib/modules/1/kernel", "bin", "scratch":
        (folder / name).mkdir(parents=True)
    (folder / "boot/vmlinuz-1").write_bytes(bytes(0x24c) + struct.pack("<I", 8))
    (folder / "lib/modules/1/modules.builtin").write_text(
        "/virtio_pci.ko\n/virtio_console.ko\n/9pnet_virtio.ko\n/9p.ko\n")
    (folder / "bin/qemu-system-x86_64").write_text(f"#!/bin/sh\necho $$ >pid\n{emulator}\n")
    (folder / "bin/qemu-system-x86_64").chmod(0o755)
    return subprocess.Popen(
        [LAUNCHER, *options, "--", "true"], cwd=folder, text=True, stderr=subprocess.PIPE,
        env={**ENVIRONMENT, "SRDLAB_KERNEL": folder, "TMPDIR": folder / "scratch",
             "PATH": f"{folder}/bin:{os.environ['PATH']}"})


@pytest.mark.parametrize("emulator, options, message", [
    ("true", [], "the guest died"),
    ("echo no memory; exit 1", [], "QEMU failed with status 1: no memory"),
    ("exec sleep 60", ["--seconds", "1"], "did not finish in 1 s"),
    ("true", ["--module", "absent"], "has no module absent"),
    ("true", ["--module", "a.*"], "not the name of a module"),
    ("true", ["--module-file", "absent.ko"], "cannot read the module absent.ko"),
    ("true", ["--module-file", "boot/vmlinuz-1"], "is not a kernel module"),
    ("true", ["--write", "absent"], "absent is not a folder"),
    ("true", ["--write", "."] * 17, "at most 16 times"),
    ("true", ["--seed", "-1"], "--seed takes"),
    ("true", ["--seconds", "86401"], "--seconds takes"),
    ("true", ["--fast"], "usage:")])
def test_a_failure_of_the_launcher_is_named(emulator, options, message, tmp_path):
    with start(tmp_path, emulator, *options) as launcher:
        assert message in launcher.stderr.read()
    assert launcher.returncode == 2 and not list((tmp_path / "scratch").iterdir())


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_emulator(ending, tmp_path):
    with start(tmp_path, "touch started; exec sleep 100") as launcher:
        assert wait_for((tmp_path / "started").exists)
        launcher.send_signal(ending)
        assert wait_for(lambda: not is_running(int((tmp_path / "pid").read_text())))
    if ending != signal.SIGKILL:
        assert launcher.returncode == 2 and not list((tmp_path / "scratch").iterdir())


def test_without_a_kernel_it_names_the_command_that_gets_one(tmp_path):
    done = subprocess.run([LAUNCHER, "--", "true"], env={**ENVIRONMENT, "SRDLAB_KERNEL": tmp_path},
                          capture_output=True, text=True)
    unpack = LAUNCHER.resolve().with_name("unpack-kernel")
    assert done.returncode == 2 and f"{unpack} DIR" in done.stderr and os.access(unpack, os.X_OK)
