"""The EFA card under 'srdlab exec', as tools and programs find it."""
import errno
import re

import pytest

from lab import BUILD, SRDLAB, srdlab

PROBE = BUILD / "bin/verbs-probe"
STREAM = f'{BUILD}/bin/srd-stream "$SRDLAB_RACK/0" "$SRDLAB_RACK/1" 100'
CAN_READ = 1


def shell(text, *options):
    return srdlab("exec", *options, "--", "sh", "-ec", text, status=0)


def test_a_program_that_loads_libibverbs_itself_sees_the_cards():
    output = srdlab("exec", "--", PROBE, 1, 1, status=0, env={"SRDLAB_DEVICE": "1"})
    assert "efa_1 part=efa1" in output and "regions=1 " in output and "warning" not in output


@pytest.mark.parametrize("without, part, can_read", [
    ("rdma-write", "efa1", True), ("rdma-read, rdma-write", "efa1", False),
    ("direct-queues", "efa0", True)])
def test_a_card_can_be_an_older_one(without, part, can_read):
    found = re.search(r"part=(\w+) capabilities=(\w+)", shell(f"{PROBE} 0 1", "--without", without))
    assert (found[1], bool(int(found[2], 16) & CAN_READ)) == (part, can_read)


def test_sysfs_tells_the_cards_apart_and_has_live_counters():
    output = shell(f"""{STREAM}
        for card in /sys/class/infiniband/efa_0 /sys/class/infiniband/efa_1; do
            echo card $(cat $card/node_guid $card/ports/1/hw_counters/recv_wrs) \
                $(grep SLOT $card/device/uevent)
        done""")
    assert re.findall(r"^card (.*)", output, re.MULTILINE) == [
        "0253:5244:0000:0001 0 PCI_SLOT_NAME=0efa:00:00.0",
        "0253:5244:0000:0002 100 PCI_SLOT_NAME=0efa:01:00.0"]


def test_a_port_goes_down_and_comes_back():
    look = """ibv_devinfo -d efa_1 | grep state; rdma link show efa_1/1
              cat /sys/class/infiniband/efa_1/ports/1/state"""
    control = f'{SRDLAB} control "$SRDLAB_RACK"'
    output = shell(f"{control} down device 1; {look}; {control} up device 1; {look}; {STREAM}")
    assert re.findall("DOWN|ACTIVE", output) == 3 * ["DOWN"] + 3 * ["ACTIVE"]


@pytest.mark.once
@pytest.mark.slow
def test_a_region_past_max_mr_is_refused():
    assert f"regions=262144 errno={errno.ENOMEM}" in shell(f"{PROBE} 262145 1")


@pytest.mark.parametrize("options, regions", [([], 5), (["--enforce-memlock"], 2)])
def test_the_limit_on_locked_memory_gives_one_warning_or_a_refusal(options, regions):
    # Root has no such limit, and is nobody in a new user namespace.
    output = shell(f"ulimit -l 1024; unshare --user {PROBE} 5 400000", *options)
    assert f"regions={regions} " in output
    assert output.count("RLIMIT_MEMLOCK (ulimit -l), which is 1024 KiB") == 1


@pytest.mark.once
@pytest.mark.slow
def test_valgrind_reports_nothing_for_a_region_of_fresh_memory():
    assert "regions=3 " in shell(f"valgrind --quiet --error-exitcode=9 {PROBE} 3 100000")


def test_a_program_that_cannot_see_the_cards_is_told_so():
    assert "linked statically" in srdlab("exec", "--", BUILD / "bin/waits-static", status=(0, 1, 2))
    assert "no program opened a device" in srdlab("exec", "--", "env", "-i", PROBE, 1, 1, status=1)
