"""Input past a limit gets a clear error, and output that is cut short never looks complete."""
import fcntl
import gzip
import json
import os
import resource
import shlex
import signal
import struct
import subprocess
import sys
import termios
import warnings

import pytest

import frames as f
from lab import ENVIRONMENT, PLUGIN, REFERENCE, SRDLAB, altered, audit, files, srdlab, wait_for

pytestmark = pytest.mark.once
MIB = 1 << 20
HAS_ASAN = b"__asan_init" in SRDLAB.read_bytes()
STREAM = "hosts a b\nstream count=200 size=1000\nexpect drained\n"
SHORT = "rule SRD-ACK-2\ncheck 1 = 1\n"
REPORTS = {"report.json", "junit.xml", "index.html"}
SECTION = f.pcapng([], [])
INTERFACE = f.block(1, struct.pack("<H6x", f.RAW))


def capped(*arguments, cwd, memory=128 * MIB, room=None, survives=True, status=2, **options):
    """Runs srdlab under resource limits, and returns its output. A write past `room` bytes fails as
    on a full disk, or kills the process if `survives` is false."""
    def set_caps():
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if not HAS_ASAN:
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
        if room:
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN if survives else signal.SIG_DFL)

    if HAS_ASAN:
        warnings.warn("ASan cannot run under RLIMIT_AS; its own cap on RSS, of 2 GiB, stands in")
    environment = {**ENVIRONMENT,
                   "ASAN_OPTIONS": ENVIRONMENT["ASAN_OPTIONS"] + ":hard_rss_limit_mb=2048"}
    done = subprocess.run([SRDLAB, *map(str, arguments)], env=environment, cwd=cwd, timeout=120,
                          preexec_fn=set_caps, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          **options)
    output = done.stdout.decode()
    assert done.returncode == status and len(output) < 4000, output[:4000]
    return output


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    """The folder of a run, with s.srd, s.txt and s.pcap."""
    out = tmp_path_factory.mktemp("kept")
    (out / "s.srd").write_text(STREAM)
    srdlab("run", out / "s.srd", "--plugin", PLUGIN, "--keep", "--out", out, status=0)
    return out


@pytest.fixture(scope="module")
def packets(kept):
    return [(datagram.time, f.raw(datagram)) for datagram in f.read(kept / "s.pcap")]


# Each reads the file "in".
READERS = {
    "scenario": ["run", "in"],
    "trace step": ["run", "uses.srd"],
    "log": ["trace", "in"],
    "deviations": ["run", "short.srd", "--deviations", "in"],
    "report": ["merge", ".", "--out", "out"],
}


@pytest.fixture
def workdir(tmp_path):
    (tmp_path / "uses.srd").write_text("hosts a b\ntrace in\n")
    (tmp_path / "short.srd").write_text(SHORT)
    (tmp_path / "report.json").symlink_to("in")
    return tmp_path


@pytest.mark.parametrize("reader", READERS)
def test_endless_zeros_are_refused_by_their_start(reader, workdir):
    (workdir / "in").symlink_to("/dev/zero")
    assert "not a text file" in capped(*READERS[reader], cwd=workdir)


@pytest.mark.parametrize("command", ["audit", "replay"])
def test_endless_zeros_are_no_capture(command, workdir):
    assert "not a pcap" in capped(command, "/dev/zero", cwd=workdir)


@pytest.mark.parametrize("step, limit", [
    (f"post send size={24 * MIB + 1}", "at most 24 MiB"),
    (f"stream size={24 * MIB + 1}", "at most 24 MiB"),
    ("wait 86401s", "up to a day")])
def test_a_step_past_a_limit_names_it(step, limit, tmp_path):
    (tmp_path / "s.srd").write_text(step + "\n")
    assert limit in srdlab("run", tmp_path / "s.srd", "--plugin", PLUGIN, status=2)


def test_a_huge_file_is_refused_unread(workdir):
    (workdir / "in").write_text("#" * 8192)
    os.truncate(workdir / "in", 257 * MIB)
    assert "in: larger than 256 MiB" in capped("run", "in", cwd=workdir)


def test_an_endless_pipe_of_text(workdir):
    with subprocess.Popen(["yes", "mark"], stdout=subprocess.PIPE) as endless:
        assert "larger than 256 MiB" in capped("run", "/dev/stdin", cwd=workdir, memory=384 * MIB,
                                               stdin=endless.stdout)


def test_a_gzip_bomb(workdir):
    (workdir / "in").write_bytes(gzip.compress(b"drop\n" * MIB) * 2000)
    assert "larger than 256 MiB" in capped("trace", "in", cwd=workdir, memory=384 * MIB)
    header = gzip.compress(f.pcap(f.RAW, []))
    (workdir / "in").write_bytes(header + gzip.compress(bytes(MIB)) * 9000)
    assert "is damaged after frame 0" in capped("audit", "in", cwd=workdir)


@pytest.mark.parametrize("reader, start, part, times, message", [
    ("scenario", "", "mark\n", 2_000_001, "a scenario has at most 2000000 lines"),
    ("scenario", "title", " a", 5_000_000, "in:1: a line has at most 4096 words"),
    ("scenario", "wait 1us", "+1", 5_000_000, "in:1: a value has at most 256 operands"),
    ("scenario", "open\ninject ack ranges=", ",", 9_000_000, "in:2: 'ranges' lists at most 4096"),
    ("scenario", "", "repeat 2\n", 9, "in:9: 'repeat' nests at most 8 deep"),
    ("scenario", "", "é", 1_000_000, "is not a statement"),
    ("scenario", "hosts a b\nnetem", " loss 1%", 3000, "in:2: a line has at most 4096 words"),
    ("trace step", "", "drop\n", 5_000_001, "a trace has at most 5000000 lines"),
    ("log", "lost\n", "1\n", 5_000_000, "has at most 5000000 lines"),
    ("log", "delay_ms", ",a", 5_000_000, "has at most 65536 bytes"),
    ("log", "PING a (192.0.2.1)\n", "1 a,", 1_000_000, "in:2: a line of"),
    ("log", 'delay_ms\n1\n"', "2\n", 1_000_000, "in:3: a quote is not closed within the 65536"),
    ("deviations", "", "a SRD-ACK-2\n", 100_001, "has at most 100000 lines"),
    ("deviations", "", "a* SRD-ACK-2\n", 1001, "at most 1000 deviations may have a wildcard"),
    ("report", "", "[", 1_000_000, "JSON nests at most 64 deep"),
    ("report", "[", "0,", 1 << 24, "more than 16777216 JSON values"),
])
def test_text_past_a_limit(reader, start, part, times, message, workdir):
    (workdir / "in").write_text(start + part * times, encoding="utf-8")
    assert message in capped(*READERS[reader], cwd=workdir, memory=192 * MIB)


def test_steps_share_a_trace(workdir):
    (workdir / "in").write_text("drop\n" * 50_000)
    (workdir / "s.srd").write_text("hosts a b\n" + "trace in\n" * 1000 + SHORT)
    capped("run", "s.srd", "--plugin", PLUGIN, cwd=workdir, status=0)


def test_a_folder_with_a_loop_or_a_pipe(tmp_path):
    (tmp_path / "loop").symlink_to(".")
    assert "folders nest more than 16 deep" in capped("run", ".", cwd=tmp_path)
    os.mkfifo(tmp_path / "a.srd")
    assert "a.srd: not a regular file" in capped("run", ".", cwd=tmp_path)


def test_merge_copies_only_regular_files(kept, tmp_path):
    (tmp_path / "report.json").symlink_to(kept / "report.json")
    (tmp_path / "s.txt").symlink_to("/dev/zero")
    assert "'s.txt' is missing, or not a regular file" in capped("merge", ".", "--out", "out",
                                                                 cwd=tmp_path)


@pytest.mark.parametrize("reply, message", [
    ("'[' * 65", "JSON nests at most 64 deep"),
    ("'[' + '{},' * 5_000_000 + '{}]'", "more than 2097152 JSON values"),
])
def test_a_reply_past_a_limit(reply, message, tmp_path):
    iut = shlex.join([sys.executable, "-S", "-c", f"print({reply})"])
    assert message in capped("run", "--iut", iut, cwd=tmp_path)


def test_brackets_in_a_string_do_not_nest(workdir):
    iut = altered(r"""reply['remark'] = ['\\', '"' + '[' * 100]""")
    capped("run", "short.srd", "--iut", iut, cwd=workdir, status=0)


def test_events_cannot_hold_the_clock_for_ever(tmp_path):
    (tmp_path / "s.srd").write_text("hosts a b\nwait 1s\n" + SHORT)
    iut = altered("reply['next'] = request.get('now', 0)\n"
                  "if op == 'advance': events += [{'event': 'sent', 'address': '192.0.2.99:9', "
                  "'source_port': 9, 'data': '00'}] * 30000; reply['now'] = request['now']")
    assert "far more than its work explains" in capped(
        "run", "s.srd", "--iut", iut, "--profile", "service", cwd=tmp_path, memory=512 * MIB,
        status=1)


def test_an_endless_request(tmp_path):
    with open("/dev/zero") as zeros:
        assert "a request has at most 64 MiB" in capped("serve", PLUGIN, cwd=tmp_path,
                                                        memory=256 * MIB, stdin=zeros)


def interface(*options):
    return f.block(1, struct.pack("<H6x", f.RAW) + b"".join(options))


def option(code, value):
    return struct.pack("<HH", code, len(value)) + value + bytes(-len(value) % 4)


DAMAGE = {
    "huge block": (struct.pack("<3I", 6, 0xFFFFFFFC, 0), "a block claims 4294967292 bytes"),
    "odd block": (struct.pack("<IIxI", 99, 13, 13), "a block claims 13 bytes"),
    "two lengths": (struct.pack("<3I", 99, 12, 16), "two lengths differ"),
    "short section": (f.block(0x0A0D0D0A, struct.pack("<I", 0x1A2B3C4D)), "too short"),
    "byte order": (f.block(0x0A0D0D0A, bytes(16)), "tells no byte order"),
    "no interface": (f.block(6, struct.pack("<I16x", 7)), "of interface 7"),
    "huge frame": (f.block(6, struct.pack("<12xII", 262145, 262145) + bytes(262145)),
                   "a frame claims 262145 bytes"),
    "10^-20": (interface(option(9, b"\x14")), "no valid clock"),
    "2^-64": (interface(option(9, b"\xc0")), "no valid clock"),
    "two resolutions": (interface(option(9, b"\6"), option(9, b"\6")), "no valid clock"),
    "short offset": (interface(option(14, bytes(4))), "no valid clock"),
    "overrun": (interface(struct.pack("<HH", 2, 100)), "no valid clock"),
    "pcap frame": (f.pcap(f.RAW, []) + struct.pack("<8xII", 262145, 262145) + bytes(262145),
                   "a frame claims 262145 bytes"),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_what_libpcap_calls_damage_is_named(name, packets, tmp_path):
    damage, message = DAMAGE[name]
    intact = f.pcapng([(f.RAW, 9, 0)], [(0, *packet) for packet in packets[:9]])
    (tmp_path / "in").write_bytes(intact + damage)
    output = capped("audit", "in", cwd=tmp_path, status=0)
    assert "in is damaged after frame 9, and counts only that far: " in output and message in output


@pytest.mark.parametrize("content, message", [
    (SECTION + INTERFACE * 65537, "a section has at most 65536 interfaces"),
    (SECTION[:12] + b"\2" + SECTION[13:], "does not read version 2.0 of pcapng"),
    (struct.pack("<IHH16x", 0xA1B2C3D4, 2, 5), "does not read version 2.5 of pcap"),
], ids=["interfaces", "pcapng", "pcap"])
@pytest.mark.parametrize("command", ["audit", "replay", "trace"])
def test_a_capture_beyond_the_reader(command, content, message, tmp_path):
    (tmp_path / "in").write_bytes(content)
    assert message in capped(command, "in", cwd=tmp_path)


def test_options_end_at_their_end_mark(packets):
    frame = packets[0][1]
    content = SECTION + interface(option(0, b""), option(9, b"\3"))
    for ticks in 0, 5:
        content += f.block(6, struct.pack("<8x3I", ticks, len(frame), len(frame)) + frame)
    assert audit("-", input=content, status=None)["duration_ns"] == 5000


@pytest.mark.parametrize("minor", [2, 3])
def test_old_pcap_has_its_sizes_reversed(minor, packets):
    content = struct.pack("<IHH8xII", 0xA1B2C3D4, 2, minor, 200, f.RAW) + b"".join(
        struct.pack("<8xII", len(frame), len(frame[:200])) + frame[:200] for _, frame in packets)
    result = audit("-", input=content, status=None)
    assert result["frames"] == len(packets) and result["cut"] > 0


def test_too_many_tunnels_are_mentioned(packets, tmp_path):
    frame = packets[0][1]
    for _ in range(1000):
        frame = f.ip(*f.OUTER, 4, frame)
    (tmp_path / "in").write_bytes(f.pcap(f.RAW, [(0, frame)]))
    assert "1 frames have more than 32 headers" in capped("audit", "in", cwd=tmp_path)


def test_too_many_contexts_are_mentioned(packets, tmp_path):
    open_packet = packets[0][1]
    (tmp_path / "in").write_bytes(f.pcap(f.RAW, [
        (0, open_packet[:12] + struct.pack(">I", 11 << 24 | index) + open_packet[16:])
        for index in range(65537)]))
    assert "more than 65536 contexts" in capped("audit", "in", cwd=tmp_path, memory=512 * MIB,
                                                status=0)


@pytest.mark.parametrize("survives", [True, False], ids=["full", "killed"])
@pytest.mark.parametrize("command, room, lost", [
    (["run", "s.srd", "--iut", REFERENCE, "--out", "out"], 4096, REPORTS),
    (["run", "s.srd", "--iut", REFERENCE, "--keep", "--out", "out"], 4096, REPORTS | {"s.txt"}),
    (["run", "s.srd", "--iut", REFERENCE, "--keep", "--out", "out"], 200_000, REPORTS | {"s.pcap"}),
    (["merge", "kept", "--out", "out"], 200_000, REPORTS | {"s.pcap"}),
    (["trace", "kept/s.pcap", "--out", "out/t"], 16, {"t"}),
    (["audit", "kept/s.pcap", "--extract", "out/x"], 4096, {"x"}),
], ids=["report", "transcript", "capture", "merge", "trace", "extract"])
def test_a_write_that_fails_leaves_nothing_under_its_name(command, room, lost, survives, kept,
                                                          tmp_path):
    (tmp_path / "s.srd").write_text(STREAM)
    (tmp_path / "kept").symlink_to(kept)
    (tmp_path / "out").mkdir()
    for name in lost & REPORTS:
        (tmp_path / "out" / name).write_text("of an earlier run")
    output = capped(*command, cwd=tmp_path, room=room, survives=survives,
                    status=2 if survives else -signal.SIGXFSZ)
    left = set(os.listdir(tmp_path / "out"))
    assert not left & lost
    if survives:
        assert "cannot write" in output and "File too large" in output
        assert left <= {"s.txt"}


@pytest.mark.parametrize("command", [["trace", "kept/s.pcap", "--out", "full"],
                                     ["exec", "--counters", "full", "true"]])
def test_a_device_is_written_and_not_replaced(command, kept, tmp_path):
    (tmp_path / "kept").symlink_to(kept)
    with open("/dev/full", "wb") as full:
        # Through a descriptor, so that no fault here can replace the device itself.
        command = [f"/proc/self/fd/{full.fileno()}" if word == "full" else word for word in command]
        assert "No space left" in capped(*command, cwd=tmp_path, memory=1024 * MIB,
                                         pass_fds=[full.fileno()])


def start(*arguments, **options):
    return subprocess.Popen([SRDLAB, *map(str, arguments)], env=ENVIRONMENT, **options)


def test_a_killed_run_leaves_no_report(tmp_path):
    (tmp_path / "a.srd").write_text(SHORT)
    (tmp_path / "b.srd").write_text(STREAM.replace("200", "100000000"))
    for name in REPORTS:
        (tmp_path / name).write_text("of an earlier run")
    with start("run", tmp_path, "--keep", "--out", tmp_path) as run:
        has_begun = wait_for((tmp_path / "a.pcap").exists)
        run.kill()
    assert has_begun and run.returncode == -signal.SIGKILL
    assert not REPORTS & set(os.listdir(tmp_path))


def test_a_killed_exec_leaves_no_capture_or_counters(tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    for name in "run.pcap", "n.json":
        (out / name).write_text("of an earlier run")
    with subprocess.Popen([SRDLAB, "exec", "--pcap", out / "run.pcap", "--counters", out / "n.json",
                           "--", "sh", "-c", "echo; exec cat"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, env={**ENVIRONMENT, "TMPDIR": tmp_path}) as run:
        run.stdout.readline()
        run.kill()
    assert [path.suffix for path in files(out)] == [".part"]


@pytest.mark.parametrize("command", [["audit", "--json"], ["trace"]])
def test_an_interrupted_pipe_is_mentioned(command, kept):
    with start(*command, "-", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        run.stdin.write((kept / "s.pcap").read_bytes())
        run.stdin.flush()
        assert wait_for(lambda: fcntl.ioctl(run.stdin, termios.FIONREAD, bytes(4)) == bytes(4))
        run.send_signal(signal.SIGINT)
        output = run.communicate()[0].decode()
    assert "was interrupted" in (json.loads(output)["warnings"][0] if "--json" in command
                                 else output.splitlines()[0])
