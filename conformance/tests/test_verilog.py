"""The device in Verilog, and the shim that makes a plugin of it (docs/hardware.md)."""
import re
import shutil
import subprocess

import pytest

from lab import ROOT, SRDLAB, filters, report, srdlab

pytestmark = [pytest.mark.once, pytest.mark.slow]


def make(folder, *arguments):
    done = subprocess.run(["make", "-j2", f"SRDLAB_INCLUDE={ROOT}/conformance/include", *arguments],
                          cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def replace_once(path, old, new):
    assert path.read_text().count(old) == 1
    path.write_text(path.read_text().replace(old, new))


def values_of(name, waveform):
    """The values that a port of the top module takes in a VCD file, in order."""
    declarations, changes = waveform.read_text().split("$enddefinitions")
    code = re.escape(re.search(rf"\$var wire +\d+ (\S+) {name} ", declarations)[1])
    return [int(vector or bit, 2)
            for vector, bit in re.findall(rf"^(?:b([01]+) |([01])){code}$", changes, re.MULTILINE)]


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    """A user's copy of the folder."""
    folder = tmp_path_factory.mktemp("verilog") / "copy"
    return shutil.copytree(ROOT / "conformance/adapters/verilog", folder)


def test_the_device_has_no_lint(copy):
    make(copy, "lint")


def test_it_passes_the_quick_run_as_far_as_that_applies(copy, tmp_path):
    make(copy, "CFLAGS=-O2 -Wall -Wextra -Wconversion -Werror")
    srdlab("run", "--plugin", copy / "build/srd_device.so", "--quick", "--jobs", 2,
           "--out", tmp_path, status=0)
    assert report(tmp_path)["summary"]["pass"] >= 192
    assert [test["name"] for test in report(tmp_path)["tests"] if test["verdict"] != "pass"
            and not re.search("does not declare|the window of .* was 32", test.get("reason", ""))
            ] == []


def test_a_fault_in_another_top_module_is_caught_and_leaves_waveforms(copy, tmp_path):
    rtl = shutil.copytree(copy / "rtl", tmp_path / "theirs")
    top = (rtl / "srd_device.sv").rename(rtl / "their_nic.sv")
    replace_once(top, "module srd_device", "module their_nic")
    replace_once(rtl / "srd_receiver.sv", "is_new && verdict == ACCEPTED", "verdict == ACCEPTED")
    make(copy, f"TOP={top}")

    hosts = {"receive/duplicate": 1, "traces/every-packet-twice": 2, "sweeps/pairs/send": 1}
    out = tmp_path / "out"
    assert "their_nic does not conform" in srdlab(
        "run", "--plugin", copy / "build/their_nic.so", *filters([*hosts, "receive/deliver"]),
        "--out", out, status=1)
    violations = {test["name"]: test["violations"][0]
                  for test in report(out)["tests"] if test["verdict"] != "pass"}
    assert {name: violation["requirement"] for name, violation in violations.items()
            } == dict.fromkeys(hosts, "SRD-RCV-3")

    subprocess.run([copy / "waveforms.py", "--srdlab", SRDLAB, out], check=True)
    assert len(list(out.rglob("*.vcd"))) == sum(hosts.values())
    for name, violation in violations.items():
        assert any(violation["time_ns"] in values_of("now", waveform)
                   and values_of("message_tvalid", waveform).count(1) >= 2
                   for waveform in out.glob(f"{name}.*.vcd")), name
