"""Debian's EFA software under 'srdlab exec', on a clean network and on a bad one."""
import re
import subprocess

import pytest

from lab import BUILD, NETWORKS, PAIR, RING, srdlab

pytestmark = [pytest.mark.once, pytest.mark.slow]


def has_efa_direct():
    """libfabric 2.1 added that fabric and put it first. Its messages must fit in one packet."""
    versions = subprocess.check_output(["fi_info", "--version"], text=True)
    return tuple(map(int, re.search(r"libfabric: (\d+)\.(\d+)", versions).groups())) >= (2, 1)


@pytest.mark.parametrize("network", NETWORKS.values(), ids=NETWORKS)
def test_the_devices_are_listed_as_efa(network):
    output = srdlab("exec", *network, "--devices", 3, "--", "ibv_devinfo", "-v", status=0)
    assert re.findall(r"hca_id:\s*(\S+)", output) == ["efa_0", "efa_1", "efa_2"]
    assert output.count("0x1d0f") == output.count("PORT_ACTIVE") == 3
    output = srdlab("exec", *network, "--", "fi_info", "-p", "efa", status=0)
    domains = ["efa_0-rdm", "efa_1-rdm", "efa_0-dgrm", "efa_1-dgrm"]
    expected = [("efa-direct", domain) for domain in domains[:2] if has_efa_direct()]
    expected += [("efa", domain) for domain in domains]
    assert re.findall(r"fabric: (\S+)\s+domain: (\S+)", output) == expected


@pytest.mark.parametrize("uses_reads", "01")
def test_fi_pingpong_checks_its_data_up_to_a_mebibyte(on_cards, uses_reads, free_port):
    fabric = "-f efa" if has_efa_direct() else ""
    port, command = free_port, f"fi_pingpong -p efa {fabric} -e rdm -c -I 4"
    output, counters = on_cards(PAIR, port, f"{command} -B {port}",
                                f"{command} -P {port} 127.0.0.1",
                                env={"FI_EFA_USE_DEVICE_RDMA": uses_reads})
    assert len(re.findall(r"^1m +4 +=4", output, re.MULTILINE)) == 2
    for device in counters:
        assert device["recv_bytes"] + device["rdma_read_bytes"] > 4 << 20
        assert (device["rdma_read_bytes"] > 0) == (uses_reads == "1")


def test_eight_spinning_ranks_check_their_messages(on_cards):
    _, counters = on_cards(RING, "efa", 8, 20000, 20, "check", options=["--devices", 8])
    assert all(device["recv_bytes"] > 20 * 20000 for device in counters)


@pytest.mark.parametrize("program, counter, expected", [
    ("ib_send_bw", "recv_bytes", [1, 0]), ("ib_send_lat", "recv_bytes", [1, 1]),
    ("ib_read_bw", "rdma_read_bytes", [0, 1])])
def test_perftest(on_cards, program, counter, expected, free_port):
    port = free_port
    command = f"{program} -c SRD -x 0 -F -n 200 -s 4096 -p {port}"
    _, counters = on_cards(PAIR, port, command, f"{command} 127.0.0.1",
                           is_in_lockstep=program.endswith("_lat"))
    assert [device[counter] for device in counters] == [200 * 4096 * share for share in expected]


def test_four_ranks_of_open_mpi_get_a_device_each(on_cards):
    output, counters = on_cards(
        "timeout", 120, "mpirun", "--allow-run-as-root", "--oversubscribe", "-np", 4,
        "--mca", "pml", "cm", "--mca", "mtl", "ofi", "--mca", "mtl_ofi_provider_include", "efa",
        BUILD / "bin/collectives", options=["--devices", 4, "--device-per-rank"])
    assert output.count(": 0 wrong") == 4
    assert all(device["recv_bytes"] > 3 * 4 << 16 for device in counters)
